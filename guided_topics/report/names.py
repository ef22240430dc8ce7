"""Names for topics, such as "waiting time" or "food, meals", that are true of their texts.

Each phrase of a name is used by a tenth of the topic's texts, or is one of its top five words.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import regex
from scipy.sparse import csr_array, vstack

from guided_topics.files.documents import Documents
from guided_topics.text.masking import Masker
from guided_topics.text.preparation import Preparation
from guided_topics.text.stream import columns_of
from guided_topics.text.words import Splitter

from .quotes import masker_of
from .results import Results, TopicSummary

Phrase = tuple[str, ...]

_LEAST_SHARE, _LEAST_USES, _TOP_WORDS = 0.1, 3, 5
_MOST_PHRASES, _LONGEST_PHRASE = 3, 4
# A name of two words or more is complete once this share of the texts use a part of it.
_ENOUGH = 0.5
# Relative to the first word, a second must be this informative, and a third twice that.
_WEAKEST_PART = 0.12
# A phrase stands for its words if it accounts for this share of the uses of one of them.
_USUAL_CONTEXT = 0.25
# Phrases are found in a sample of this many characters, and then checked in many more texts.
_OF_A_TEXT, _OF_A_TOPIC, _OF_ALL_TOPICS = 2000, 60_000, 1_000_000
_MOST_CHECKED, _SPELLINGS = 2000, 5
_PLAIN = regex.compile(r"\w+(?:[ '’&./+-]\w+)*[+#]*")
_NEGATIONS = frozenset(["no", "not", "never", "nothing", "cannot"])
# English stop lists lack these, and they name no subject.
_VAGUE = frozenset(
    """able actually ago asked bit came come comes coming feel feeling feels felt find found gave
    getting given goes going got having knew know knows let like liked little look looking looks lot
    lots maybe need needed needs people possible pretty probably said saying says seen sure tell
    thing things think thinking thought told tried try trying use uses want wanted wants way went
    writes wrote""".split()  # noqa: SIM905
)


def phrase_names(
    topics: Sequence[TopicSummary],
    given: Sequence[str],
    documents: Documents,
    preparation: Preparation,
    results: Results,
    counts: csr_array,
) -> list[str]:
    """A name for each topic whose `given` one is empty. Larger topics choose first."""
    names, splitter, texts = list(given), preparation.splitter, documents.texts
    if all(names):
        return names
    words = _Words(
        {word for term in preparation.vocabulary for word in term.split()} - _VAGUE,
        splitter.terms(preparation.options.stop_words),
        masker_of(documents, splitter),
    )
    room = min(_OF_A_TOPIC, _OF_ALL_TOPICS // len(topics))
    rows, uses = _sampled_uses(documents, preparation, counts)
    weights = _distinctive_words(topics, preparation, uses, results.members[rows])
    taken = {_key(name) for name in names}
    for column in np.argsort(-np.array(results.sizes), kind="stable").tolist():
        if not names[column]:
            own = _TopicTexts.of(texts, results, column, splitter, room)
            top = [term for term, _ in topics[column].words[:_TOP_WORDS]]
            names[column] = _name(own, weights[column], top, words, taken)
            taken.add(_key(names[column]))
    return names


@dataclass(frozen=True)
class _Words:
    """Which words a name may use."""

    content: Collection[str]
    hidden: Collection[str]
    """The stop words that a person gave. Unlike the language's own, they join no phrase."""
    masker: Masker

    def phrases_around(self, tokens: list[str], leading: Collection[str]) -> Iterator[Phrase]:
        """The runs that hold a leading word, and start and end on words that say something."""
        for at in [at for at, token in enumerate(tokens) if token in leading]:
            for start in range(max(at - _LONGEST_PHRASE + 1, 0), at + 1):
                opens = tokens[start] in self.content or tokens[start] in _NEGATIONS
                if opens or (tokens[start] in _VAGUE and start == at - 1):
                    for last in range(at, min(start + _LONGEST_PHRASE, len(tokens))):
                        if tokens[last] in self.content:
                            yield tuple(tokens[start : last + 1])

    def allow(self, phrase: str) -> bool:
        is_hidden = any(f" {term} " in f" {phrase} " for term in self.hidden)
        return not (is_hidden or self.masker.hides(phrase))


@dataclass(frozen=True)
class _TopicTexts:
    """The texts that mention a topic or have it as their main one."""

    texts: list[str]
    is_main: np.ndarray
    least_share: float
    splitter: Splitter
    sample: list[list[str]]
    """The tokens of the first texts."""

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        results: Results,
        column: int,
        splitter: Splitter,
        room: int,
    ) -> "_TopicTexts":
        rows = np.flatnonzero(results.members[:, column] | (results.main == column))
        # Where only some texts are checked, the margin is three standard errors.
        least = _LEAST_SHARE + (0.025 if len(rows) > _MOST_CHECKED else 0)
        rows = _spread(rows)[:_MOST_CHECKED]
        own = [text[:_OF_A_TEXT] for text in splitter.messages(texts[row] for row in rows.tolist())]
        sampled = np.searchsorted(np.cumsum(list(map(len, own))), room) + 1
        stream = splitter.stream(own[:sampled])
        tokens = np.array(stream.lexicon, object)[stream.tokens].tolist()
        ends = np.flatnonzero(stream.tokens == 0).tolist()
        sample = [tokens[before + 1 : end] for before, end in pairwise([-1, *ends])]
        return cls(own, results.main[rows] == column, least, splitter, sample)

    def usual_spelling(self, phrase: Phrase, users: Collection[int]) -> str | None:
        """The commonest way to write a phrase, if enough texts write it so.

        Tokens differ from what people wrote: "didn't" is "not", and inflections may be folded.
        """
        term = " ".join(phrase)
        spellings = {term}
        for text in sorted((self.texts[row] for row in sorted(users)), key=len)[:_SPELLINGS]:
            marks = self.splitter.marks(text, [term])
            spellings.update(text[start:stop].lower() for start, stop in marks)
        shares = {each: self._share(each) for each in sorted(spellings) if _PLAIN.fullmatch(each)}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] >= self.least_share else None

    def _share(self, spelling: str) -> float:
        """The smaller of its shares of the texts that mention the topic and of those it leads."""
        whole = regex.compile(rf"(?<!\p{{LC}}){regex.escape(spelling)}(?!\p{{LC}})")
        uses = np.array([spelling in text and bool(whole.search(text)) for text in self._lowered])
        return float(min(uses.mean(), uses[self.is_main].mean() if self.is_main.any() else 1))

    @cached_property
    def _lowered(self) -> list[str]:
        return [text.lower() for text in self.texts]


def _name(
    own: _TopicTexts,
    weights: Mapping[str, float],
    top: Sequence[str],
    words: _Words,
    taken: Collection[frozenset[str]],
) -> str:
    """Add the best phrase that says something new, until the name covers enough of the texts."""
    users: dict[Phrase, set[int]] = defaultdict(set)
    leading = [word for word in weights if word in words.content]
    for row, tokens in enumerate(own.sample):
        for phrase in words.phrases_around(tokens, set(leading)):
            users[phrase].add(row)
    common = {p: rows for p, rows in users.items() if len(rows) >= _LEAST_SHARE * len(own.sample)}
    parts: list[str] = []
    covered: set[int] = set()

    def gain(word: str) -> float:
        # Texts that the name covers already count too, as a second word makes the first clearer.
        return weights[word] * (len(users[word,] - covered) + len(users[word,]) + 1) ** 0.5

    least_gain = _WEAKEST_PART * max(map(gain, leading), default=0)
    while leading and len(parts) < _MOST_PHRASES:
        word = max(leading, key=gain)
        if parts and gain(word) < least_gain * len(parts) and _key(", ".join(parts)) not in taken:
            break
        leading.remove(word)
        phrases = _contexts(word, common, weights, words)
        # Alone, the "fault" of "can't fault it" would say the opposite of its texts.
        negated = (rows for p, rows in users.items() if p[0] in _NEGATIONS and word in p[1:3])
        if len(set().union(*negated)) <= len(users[word,]) / 2:
            phrases.append((word,))
        for phrase in phrases:
            spelling = " ".join(phrase) if " ".join(phrase) in top else None
            if phrase in common and not (spelling and len(phrase) == 1):
                spelling = own.usual_spelling(phrase, users[phrase]) or spelling
            if spelling and words.allow(" ".join(phrase)) and words.allow(spelling):
                parts.append(spelling)
                covered |= users[phrase]
                leading = [other for other in leading if not _repeats(other, phrase)]
                common = {p: rows for p, rows in common.items() if not _overlaps(p, phrase, words)}
                break
        name = ", ".join(parts)
        is_covered = len(covered) >= _ENOUGH * len(own.sample) > 0
        if is_covered and " " in name and _key(name) not in taken:
            break
    return ", ".join(parts or list(filter(words.allow, top))[:_MOST_PHRASES]) or "unnamed"


def _contexts(
    word: str, users: Mapping[Phrase, set[int]], weights: Mapping[str, float], words: _Words
) -> list[Phrase]:
    """The phrases in which a word is usually found, the most informative first."""

    def is_usual(phrase: Phrase) -> bool:
        rarest = min(len(users.get((each,), ())) for each in phrase if each in weights)
        return len(users[phrase]) >= max(_LEAST_USES, _USUAL_CONTEXT * rarest)

    def score(phrase: Phrase) -> float:
        fillers = sum(each not in words.content and each not in _NEGATIONS for each in phrase)
        return len(users[phrase]) * sum(weights.get(each, 0) for each in phrase) * 0.8**fillers

    found = [phrase for phrase in users if word in phrase and len(set(phrase)) == len(phrase) > 1]
    return sorted(filter(is_usual, found), key=score, reverse=True)


def _distinctive_words(
    topics: Sequence[TopicSummary], preparation: Preparation, uses: csr_array, members: np.ndarray
) -> list[dict[str, float]]:
    """Each topic's top words, weighted by their probability and by how far they are its own."""
    # Of the texts that use a word, the share that mention each topic, drawn towards a half.
    precision = (uses.T @ members + 0.5) / (uses.sum(axis=0)[:, None] + 1)
    columns = columns_of(preparation.vocabulary)
    return [
        {
            word: (probability * (precision[columns[term], at] if term in columns else 0.5)) ** 0.5
            for term, probability in topic.words
            for word in term.split()
        }
        for at, topic in enumerate(topics)
    ]


def _sampled_uses(
    documents: Documents, preparation: Preparation, counts: csr_array
) -> tuple[np.ndarray, csr_array]:
    """Some rows, and which words each of them uses."""
    texts, size = documents.texts, int(np.minimum(documents.lengths, _OF_A_TEXT).sum())
    rows = _spread(np.arange(len(texts)))[: len(texts) * _OF_ALL_TOPICS // (2 * size + 1) + 1]
    # The `counts` are of whole texts, and leave out the non-answers.
    is_counted = (documents.lengths[rows] <= _OF_A_TEXT) & (np.diff(counts.indptr)[rows] > 0)
    counted, others = rows[is_counted], rows[~is_counted]
    messages = preparation.messages(texts[row] for row in others.tolist())
    uses = vstack([counts[counted], preparation.counts(text[:_OF_A_TEXT] for text in messages)])
    return np.append(counted, others), uses.sign()


def _spread(rows: np.ndarray) -> np.ndarray:
    """The rows in an order whose every beginning is spread evenly over the file."""
    return rows[np.argsort(np.arange(len(rows)) * 0.618034 % 1, kind="stable")]


def _repeats(word: str, phrase: Phrase) -> bool:
    """Whether the phrase has this word already, perhaps with another ending or in a compound."""
    if not word.isascii() and any(word in other or other in word for other in phrase):
        return True
    sizes = (max(min(len(word), len(other)) - 2, 3) for other in phrase)
    return any(word[:size] == other[:size] for other, size in zip(phrase, sizes, strict=True))


def _overlaps(one: Phrase, other: Phrase, words: _Words) -> bool:
    return any(word in words.content and _repeats(word, other) for word in one)


def _key(name: str) -> frozenset[str]:
    """Equal for "friendly and helpful" and "helpful, friendly"."""
    return frozenset(name.casefold().replace(",", " ").split()) - {"and"}
