"""What spaCy brings to a language: stop words, segmenters and lemmas. Kiwi segments Korean."""

import logging
import re
import sys
from collections.abc import Collection, Iterable
from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from guided_topics.core.messages import quoted

SEGMENTED = {"ja": "sudachipy sudachidict-core", "th": "pythainlp", "zh": "jieba"}
"""The languages without spaces, and the packages with which spaCy finds their words."""

# By default spaCy cuts Chinese into characters, and needs other packages for the two with spaces.
_TOKENIZERS: dict[str, dict[str, Any]] = {
    "zh": {"segmenter": "jieba"},
    "ko": {"@tokenizers": "spacy.Tokenizer.v1"},
    "vi": {"use_pyvi": False},
}
_LONG_RUN = re.compile(r"(?<!\S)\S{201,}")
# This leaps from space to space, and so is ten times as quick.
_SHORT_RUNS = re.compile(r"(?:.{0,200} )*+.{0,200}", re.S)
_HANGUL = re.compile("[가-힣]")
# Kiwi's tags for nouns, roots, adverbs and the like, and then for verbs and adjectives.
_KOREAN_WORDS = ("NNG", "NNP", "NP", "NR", "XR", "MA", "MM", "IC", "SL", "SH", "SN")
_KOREAN_VERBS = ("VV", "VA")


def joined_codes(lang: str | Iterable[str]) -> str:
    """Spell one language or several as "en,es"."""
    given = lang if isinstance(lang, str) else ",".join(lang)
    codes = list(dict.fromkeys(re.findall(r"[^\s,;+]+", given.lower())))
    if not codes:
        raise ValueError("--lang is empty. Pass a code such as en, or several, as in en,es.")
    if len(unspaced := [code for code in codes if code in SEGMENTED]) > 1:
        raise ValueError(f"--lang takes only one of {' and '.join(unspaced)}. Fit each apart.")
    return ",".join(codes)


def language(lang: str) -> Any:
    from spacy.util import get_lang_class

    try:
        return get_lang_class(lang)
    except (ImportError, ValueError, AttributeError, TypeError):
        raise ValueError(
            f"--lang {quoted(lang)} is not a language that spaCy knows. Pass a code such as en, "
            "de or fr, or xx for any other."
        ) from None


def stop_list(lang: str) -> Collection[str]:
    """spaCy's stop words. Importing it takes half a second, which English alone is spared.

    A program that has imported it may have changed the list.
    """
    if lang == "en" and "spacy" not in sys.modules:
        return written_stop_list(lang)
    return language(lang).Defaults.stop_words


@cache
def written_stop_list(lang: str) -> Collection[str]:
    """Read spaCy's file of stop words alone, since some languages take a second to import."""
    package: Any = find_spec("spacy")
    path = Path(package.origin).parent / "lang" / lang / "stop_words.py"
    spec: Any = spec_from_file_location("stop_words", path)  # unlike runpy, this uses its bytecode
    spec.loader.exec_module(module := module_from_spec(spec))
    return module.STOP_WORDS


def blank(lang: str, rule: int = 2) -> Any:
    """A pipeline that only tokenizes, as it does under that rule for words."""
    tokenizer = _TOKENIZERS.get(lang, {}) if rule > 1 else {}
    logging.getLogger("jieba").addFilter(_is_warning)  # it prints its every step
    try:
        return language(lang).from_config({"nlp": {"tokenizer": tokenizer}})
    except ImportError as error:
        if lang not in SEGMENTED:
            raise ValueError(f"--lang {lang} needs another package. {error}") from None
        raise _no_segmenter(lang, SEGMENTED[lang]) from None


def korean_words(token: str) -> list[str]:
    """Take the particles and endings off a word, and give verbs in their dictionary form."""
    if not (hangul := _HANGUL.search(token)):
        return [token]
    # A foreign word keeps our own spelling, which Kiwi would cut at its hyphens.
    words, prefix = [token[: hangul.start()]] if hangul.start() else [], ""
    for part in _kiwi().tokenize(token[:200]):
        if part.start >= hangul.start() and part.tag.startswith(_KOREAN_WORDS + _KOREAN_VERBS):
            words.append(prefix + part.form + ("다" if part.tag.startswith(_KOREAN_VERBS) else ""))
        prefix = part.form if part.tag == "XPN" else ""
    return words


@cache
def _kiwi() -> Any:
    try:
        from kiwipiepy import Kiwi
    except ImportError:
        raise _no_segmenter("ko", "kiwipiepy") from None
    # The extra dictionaries hold misspellings and names of several words, and are slow to load.
    return Kiwi(num_workers=1, load_multi_dict=False, load_typo_dict=False)


def _no_segmenter(lang: str, packages: str) -> ValueError:
    return ValueError(f"--lang {lang} needs a segmenter. Run: pip install {packages}")


def lemmatizer(pipeline: str) -> Any:
    import spacy

    try:
        nlp = spacy.load(pipeline, exclude=["parser", "ner", "senter", "textcat"])
    except (OSError, ImportError, AttributeError, TypeError):
        raise ValueError(
            f"The spaCy pipeline {quoted(pipeline)}, for --lemmas, cannot be loaded. Name its "
            "folder, or install it, as in: python -m spacy download en_core_web_sm"
        ) from None
    parts = map(nlp.get_pipe_meta, nlp.pipe_names)
    if not any(
        "token.lemma" in part.assigns or part.factory == "attribute_ruler" for part in parts
    ):
        raise ValueError(f"The pipeline {quoted(pipeline)} has no lemmatizer. Name one that has.")
    return nlp


def with_short_runs(text: str) -> str:
    """spaCy's tokenizer takes quadratic time in a run without spaces, so break up long ones."""
    if _SHORT_RUNS.fullmatch(text):
        return text
    return _LONG_RUN.sub(lambda run: " ".join(re.findall(".{1,200}", run[0])), text)


def _is_warning(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING
