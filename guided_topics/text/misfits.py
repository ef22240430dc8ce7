"""Signs that texts are not in the language that was named."""

from functools import cache

import numpy as np
import regex

from guided_topics.core.messages import InputError, counted, quoted, warn

from .languages import SEGMENTED, written_stop_list
from .stream import Stream

# Even titles, which drop most stop words, keep these.
_JOINING_WORDS = frozenset(["and", "for", "of", "the", "with"])
# Longer than nearly any word of these scripts.
_CLAUSE = regex.compile(
    r"(?=.*\p{Han})[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}]{6}|\p{lb=Complex_Context}{15}"
)
_SCRIPTS = {"ja": r"\p{Hiragana}", "zh": r"\p{Han}", "th": r"\p{Thai}"}
_WARNED_SHARE, _REFUSED_SHARE = 0.01, 0.3
_FOUND_LANGUAGES = "ar ca cs da de el en es fi fr hi hu id it nb nl pl pt ro ru sv tr uk"
_STOP_SHARE, _LEAST_SHARE, _LEAST_TEXTS, _SAMPLE_SIZE = 0.25, 0.03, 5, 2000


def with_other_languages(stream: Stream, lang: str, stop_words: set[str]) -> str:
    """Add each language whose stop words fill enough texts that they would become a topic."""
    step = -(-stream.uses()[0] // _SAMPLE_SIZE)
    sample = stream.take(np.arange(0, stream.uses()[0], step))
    used = {stream.lexicon[at]: at for at in np.flatnonzero(sample.uses()).tolist()}

    def count(words: set[str]) -> np.ndarray:
        marks = np.zeros(len(stream.lexicon), bool)
        marks[[used[word] for word in words if word in used]] = True
        return sample.sums(marks)

    sizes, own = count({word for word in used if word[:1].isalpha()}), count(stop_words)
    is_open = (sizes >= 3) & (own < 0.4 * sizes)
    least, codes, total = max(_LEAST_TEXTS, _LEAST_SHARE * len(sizes)), lang.split(","), 0
    if "xx" in codes or is_open.sum() < least:
        return lang
    hits = {code: count(_stop_list(code) - stop_words) for code in _FOUND_LANGUAGES.split()}
    for code in sorted(hits, key=lambda code: -hits[code][is_open].sum()):
        is_its = is_open & (hits[code] >= np.maximum(_STOP_SHARE * sizes, np.maximum(own, 2)))
        if is_its.sum() >= least:
            # The first language decides how words are spelled, and is the pipeline's.
            codes.insert(0 if 2 * is_its.sum() > len(sizes) else len(codes), code)
            is_open, total = is_open & (hits[code] < np.maximum(own, 2)), total + is_its.sum()
    if total:
        warn(
            f"About {counted(int(total * step), 'text')} are not in the language {lang}, so the "
            f"file was read as with --lang {','.join(codes)}."
        )
    return ",".join(codes)


@cache
def _stop_list(lang: str) -> set[str]:
    return {word for word in written_stop_list(lang) if word.isalpha()}


def check_language(stream: Stream, lang: str, is_stop: np.ndarray, is_content: np.ndarray) -> None:
    uses = stream.uses()
    if SEGMENTED.keys().isdisjoint(lang.split(",")):
        _check_spaces(stream.lexicon, uses)
    if lang == "en":
        _check_english(stream.lexicon, uses, is_stop, is_content)


def _check_spaces(lexicon: list[str], uses: np.ndarray) -> None:
    clauses = [at for at, w in enumerate(lexicon) if not w.isascii() and _CLAUSE.search(w[:200])]
    letters = uses * np.fromiter(map(len, lexicon), np.int64)
    if (share := letters[clauses].sum() / max(letters.sum(), 1)) < _WARNED_SHARE:
        return
    sample = [lexicon[at] for at in clauses[:200]]
    fix = "Put spaces between the words, and pass --lang xx."
    for lang, script in reversed(_SCRIPTS.items()):
        if sum(bool(regex.search(script, clause)) for clause in sample) > 0.3 * len(sample):
            fix = f"Pass --lang {lang}."
    problem = f"no spaces between words, as in {quoted(sample[0])}"
    if share >= _REFUSED_SHARE:
        raise InputError(f"The texts have {problem}. {fix}")
    warn(f"Some texts have {problem}, so whole clauses count as words. {fix}")


def _check_english(
    lexicon: list[str], uses: np.ndarray, is_stop: np.ndarray, is_content: np.ndarray
) -> None:
    """About half of English prose is stop words, and far less of other languages' matches them."""
    stop, content = uses[is_stop].sum(), uses[is_content].sum()
    joining = uses[[word in _JOINING_WORDS for word in lexicon]].sum()
    if content > 1000 and stop < 0.2 * (stop + content) and joining < 0.05 * (stop + content):
        warn("Few of these words are English stop words. For another language, pass --lang.")
