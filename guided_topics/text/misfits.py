"""Signs that texts are not in the language that was named."""

import numpy as np
import regex

from guided_topics.core.messages import InputError, quoted, warn

from .languages import SEGMENTED
from .stream import Stream

# Even titles, which drop most stop words, keep these.
_JOINING_WORDS = frozenset(["and", "for", "of", "the", "with"])
# Longer than nearly any word of these scripts.
_CLAUSE = regex.compile(
    r"(?=.*\p{Han})[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}]{6}|\p{lb=Complex_Context}{15}"
)
_SCRIPTS = {"ja": r"\p{Hiragana}", "zh": r"\p{Han}", "th": r"\p{Thai}"}
_WARNED_SHARE, _REFUSED_SHARE = 0.01, 0.3


def check_language(stream: Stream, lang: str, is_stop: np.ndarray, is_content: np.ndarray) -> None:
    uses = stream.uses()
    if lang not in SEGMENTED:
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
