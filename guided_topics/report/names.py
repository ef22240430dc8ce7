"""Default names for topics: a short phrase that their own texts use, such as "waiting time"."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from guided_topics.text.preparation import Preparation
from guided_topics.text.words import Splitter, is_word

from .results import Results, TopicSummary

# In characters: how much is read of a text, of a topic, and of all topics together.
_OF_A_TEXT, _OF_A_TOPIC, _OF_ALL = 1000, 60_000, 1_000_000
_LEADING_WORDS, _LONGEST = 4, 4
_LEAST_USES = 2
# A lone word is in far more texts than any phrase that holds it, and says less.
_LONE_WORD, _EACH_FILLER = 0.3, 0.8
_LEAST_SAYINGS, _SAYING_SHARE = 5, 0.2

Phrase = tuple[str, ...]


def phrase_names(
    topics: Sequence[TopicSummary],
    given: Sequence[str],
    texts: Sequence[str],
    preparation: Preparation,
    results: Results,
) -> list[str]:
    """A name for each topic whose `given` one is empty. Larger topics choose first."""
    names, splitter = list(given), preparation.splitter
    if all(names):
        return names
    content = {word for term in preparation.vocabulary for word in term.split()}
    weights, room = _telling_words(topics), min(_OF_A_TOPIC, _OF_ALL // len(topics))
    taken = [set(name.casefold().split()) for name in names]
    for column in sorted(range(len(topics)), key=lambda column: -topics[column].share):
        if names[column]:
            continue
        sample = _sample(texts, np.flatnonzero(results.main == column), room)
        tokens = list(splitter.split(sample))
        ranked = _ranked(tokens, weights[column], content)
        # "friendly and helpful" would not tell a topic from "helpful and friendly".
        for phrase, row in ranked:
            if (words := content.intersection(phrase)) not in taken and set(phrase) not in taken:
                if len(phrase) == 1:
                    phrase, row = _set_phrase(phrase[0], tokens) or (phrase, row)
                names[column] = _as_written(" ".join(phrase), sample[row], splitter)
                taken.append(words)
                break
        else:
            names[column] = next(iter(weights[column]), "empty")
    return names


def _telling_words(topics: Sequence[TopicSummary]) -> list[dict[str, float]]:
    """Each topic's top words, weighed by their probability and by how far they are its own."""
    totals: dict[str, float] = {}
    for topic in topics:
        for term, probability in topic.words:
            totals[term] = totals.get(term, 0) + probability
    weighed = [
        sorted(((p * (p / totals[term]) ** 0.5, term) for term, p in topic.words), reverse=True)
        for topic in topics
    ]
    return [{word: weight**0.5 for weight, term in own for word in term.split()} for own in weighed]


def _sample(texts: Sequence[str], rows: np.ndarray, room: int) -> list[str]:
    """The beginnings of different texts, from all over the file."""
    sample: dict[str, None] = {}
    for row in rows[np.argsort(np.arange(len(rows)) * 0.618034 % 1, kind="stable")][:room].tolist():
        if (text := texts[row][:_OF_A_TEXT]) not in sample:
            sample[text] = None
            if (room := room - len(text)) < 0:
                break
    return list(sample)


def _ranked(
    sample: list[list[str]], weights: Mapping[str, float], content: Collection[str]
) -> list[tuple[Phrase, int]]:
    """Phrases that many texts use and that hold telling words, each with a text that has it."""
    leading = set(list(weights)[:_LEADING_WORDS])
    uses: Counter[Phrase] = Counter()
    rows: dict[Phrase, int] = {}
    for row, tokens in enumerate(sample):
        found = dict.fromkeys(_phrases(tokens, leading, content), row)
        uses.update(found.keys())
        rows |= found

    def score(phrase: Phrase) -> float:
        fillers = sum(word not in content for word in phrase)
        form = _LONE_WORD if len(phrase) == 1 else _EACH_FILLER**fillers
        return form * uses[phrase] ** 0.5 * sum(weights.get(word, 0) for word in phrase)

    usable = [
        phrase
        for phrase, count in uses.items()
        if (len(phrase) == 1 or count >= _LEAST_USES)
        and len(set(phrase)) == len(phrase)
        and all(word in content or is_word(word) or word.isalpha() for word in phrase)
    ]
    return [(phrase, rows[phrase]) for phrase in sorted(usable, key=score, reverse=True)]


def _phrases(tokens: list[str], leading: set[str], content: Collection[str]) -> Iterator[Phrase]:
    """Runs of tokens around a leading word, which start and end on words of the vocabulary."""
    for at in [at for at, token in enumerate(tokens) if token in leading]:
        for start in range(max(at - _LONGEST + 1, 0), at + 1):
            if tokens[start] in content:
                for last in range(at, min(start + _LONGEST, len(tokens))):
                    if tokens[last] in content:
                        yield tuple(tokens[start : last + 1])


def _set_phrase(word: str, sample: list[list[str]]) -> tuple[Phrase, int] | None:
    """The saying in which many texts use a word, such as "think of anything", and one such text."""
    found = [
        (tuple(tokens[start : start + 3]), row)
        for row, tokens in enumerate(sample)
        for start in range(len(tokens) - 2)
        if word in tokens[start : start + 3] and all(map(str.isalpha, tokens[start : start + 3]))
    ]
    least = max(_LEAST_SAYINGS, _SAYING_SHARE * sum(word in tokens for tokens in sample))
    for phrase, uses in Counter(phrase for phrase, _ in found).most_common(1):
        if uses >= least:
            return phrase, dict(found)[phrase]
    return None


def _as_written(phrase: str, text: str, splitter: Splitter) -> str:
    """Lemmas, and languages without spaces, are not spelled as their tokens are."""
    if phrase in text.lower() or not (places := splitter.marks(text, [phrase])):
        return phrase
    return " ".join(text[slice(*places[0])].lower().split())
