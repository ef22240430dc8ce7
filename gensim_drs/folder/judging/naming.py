"""A name and a description for each topic, from its words and a varied sample of its texts."""

from dataclasses import replace
from itertools import chain, count

import numpy as np

from gensim_drs.folder.fitted import FittedFolder
from gensim_drs.folder.steering.changes import Change, F, with_record
from gensim_drs.folder.steering.record import NON_ANSWERS
from guided_topics.core.messages import InputError, counted, quoted
from guided_topics.core.terminal import progress_bar
from guided_topics.files.table import key
from guided_topics.llm.judge import Judge
from guided_topics.llm.prompts import DATA_NOTE, as_data, fitted, schema_of

_SAMPLE, _POOL, _CHARACTERS = 10, 300, 500
# Lengths count from this many words, or texts of one word would always seem the richest.
_SHORT = 6
_SCHEMA = schema_of(
    name={"type": "string", "maxLength": 60}, description={"type": "string", "maxLength": 300}
)
_TASK = (
    "These words and texts belong to one topic. Give it a specific name of two to four words, and "
    "one sentence that says what such texts are about. Write in the texts' language, and mention "
    'no person. Reply in JSON: {"name": "...", "description": "..."}.'
)


def named(folder: F, judge: Judge, progress: bool | None) -> Change[F] | None:
    """No prompt holds another topic's reply, so a text can spoil only its own topic's name."""
    topics, weights, replies = folder.record.topics, folder.model.get_topics(), {}
    judge.expect(len(topics))
    with judge, progress_bar(len(topics), "topic", progress) as bar:
        for column in folder.analysis.by_size:
            if reply := _ask(folder, judge, column, weights[column]):
                replies[column] = reply
            bar.update()
    renamed = [column for column in replies if not topics[column].is_named]
    if len(renamed) > 2 and len({key(replies[column]["name"]) for column in renamed}) == 1:
        raise InputError(
            f"{judge.name} called every topic {quoted(replies[renamed[0]]['name'])}. Nothing was "
            "changed. Try a larger model."
        )

    taken = {NON_ANSWERS, *(key(t.name) for at, t in enumerate(topics) if at not in renamed)}
    changed = []
    for column, reply in replies.items():
        topic = replace(topics[column], description=reply["description"], described_by=judge.name)
        if column in renamed:
            name = _distinct(reply["name"], _words(folder, judge, column), taken)
            topic = replace(topic, name=name)
            taken.add(key(name))
        if vars(topic) != vars(topics[column]):
            changed.append(topic)
    if not changed:
        return None
    summary = (
        f"Named {counted(len(renamed), 'topic')} and described {len(replies):,}, model-labelled "
        f"by {judge.name}."
    )
    return Change(with_record(folder, folder.record.with_topics(changed)), summary)


def _ask(folder: FittedFolder, judge: Judge, column: int, weights: np.ndarray) -> dict | None:
    topic, rows = folder.record.topics[column], _sample(folder, column, weights)
    given = f"Its name is {as_data(topic.name)}, which must stay.\n" if topic.is_named else ""
    words = ", ".join(as_data(word[:40]) for word in _words(folder, judge, column))
    start = f"{_TASK} {DATA_NOTE}\n\n{given}Words: {words}\nTexts:"
    quotes = fitted([text[:_CHARACTERS] for text in judge.masked(rows)], start + "\n" * len(rows))
    return judge.ask("\n".join([start, *quotes]), _SCHEMA, rows)


def _words(folder: FittedFolder, judge: Judge, column: int) -> list[str]:
    return [word for word, _ in folder.topics[column].words if not judge.masker.hides(word)]


def _sample(folder: FittedFolder, column: int, weights: np.ndarray) -> list[int]:
    """Of the more typical half, take in turn the text that is richest in words not yet shown."""
    rows, quoter = np.flatnonzero(folder.record.columns == column), folder.analysis.quoter
    order = np.argsort(np.asarray(folder.results.novelty)[rows], kind="stable")
    rows = rows[order[: max(len(rows) // 2, _SAMPLE)]]
    pool = [row for row in rows[:: len(rows) // _POOL + 1].tolist() if not quoter.is_struck(row)]
    pool = list({folder.fingerprints[row]: row for row in pool}.values())
    has_word = (folder.counts[pool] > 0).astype(np.float64)
    lengths, weights, chosen = has_word.sum(axis=1) + _SHORT, weights.copy(), list[int]()
    for _ in range(min(_SAMPLE, len(pool))):
        gains = has_word @ weights / lengths
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        weights[has_word[chosen[-1:]].indices] /= 4
    return [pool[at] for at in chosen]


def _distinct(name: str, words: list[str], taken: set[str]) -> str:
    """A name that a larger topic has taken gets one of this topic's words, or else a number."""
    marks = chain((word for word in words if key(word) not in key(name)), count(2))
    names = chain([name], (f"{name} ({mark})" for mark in marks))
    return next(each for each in names if key(each) not in taken)
