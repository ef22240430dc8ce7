"""What spaCy brings to a language: stop words, segmenters and lemmas."""

import logging
import re
from typing import Any

from guided_topics.core.messages import quoted

SEGMENTED = ("ja", "th", "zh")
"""The languages whose words a segmenter must find. Each has an extra of its name."""

# By default spaCy cuts Chinese into characters, and needs other packages for the two with spaces.
_TOKENIZERS: dict[str, dict[str, Any]] = {
    "zh": {"segmenter": "jieba"},
    "ko": {"@tokenizers": "spacy.Tokenizer.v1"},
    "vi": {"use_pyvi": False},
}
_LONG_RUN = re.compile(r"(?<!\S)\S{201,}")


def language(lang: str) -> Any:
    from spacy.util import get_lang_class

    try:
        return get_lang_class(lang)
    except (ImportError, ValueError, AttributeError, TypeError):
        raise ValueError(
            f"--lang {quoted(lang)} is not a language that spaCy knows. Pass a code such as en, "
            "de or fr, or xx for any other."
        ) from None


def blank(lang: str, rule: int = 2) -> Any:
    """A pipeline that only tokenizes, as it does under that rule for words."""
    tokenizer = _TOKENIZERS.get(lang, {}) if rule > 1 else {}
    logging.getLogger("jieba").addFilter(_is_warning)  # it prints its every step
    try:
        return language(lang).from_config({"nlp": {"tokenizer": tokenizer}})
    except ImportError as error:
        if lang not in SEGMENTED:
            raise ValueError(f"--lang {lang} needs another package. {error}") from None
        raise ValueError(
            f'--lang {lang} needs a segmenter. Run: pip install "guided-topics[{lang}]"'
        ) from None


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
    return _LONG_RUN.sub(lambda run: " ".join(re.findall(".{1,200}", run[0])), text)


def _is_warning(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING
