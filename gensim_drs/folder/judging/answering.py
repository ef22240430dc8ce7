"""A language model answers the folder's questions, as a person would in `ask`."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from gensim_drs.folder.asking import AskingFolder, Question
from guided_topics.core.messages import InputError
from guided_topics.core.terminal import progress_bar
from guided_topics.folder import storage
from guided_topics.llm.judge import Judge
from guided_topics.llm.prompts import DATA_NOTE, fitted, schema_of

_NONE, _USUAL_RESPECT = "none", "its specific subject"
# The questions end early for a judge who seems to guess. Its answers are then dropped, if there are
# this many and more than this share of them seem to be random.
_ENOUGH_ANSWERS, _HOPELESS_ERROR = 5, 0.7


def answer_questions(
    folder: AskingFolder, judge: Judge, count: int, about: str | None, progress: bool | None
) -> None:
    """The answers reach the folder only when all are in, so a failure leaves it as it was.

    The questions follow from the answers, so a second run meets the same ones and their stored
    replies.
    """
    log, earlier = folder.path / storage.ANSWERS, len(folder.entries())
    judge.expect(count)
    with TemporaryDirectory() as scratch, judge, progress_bar(count, "question", progress) as bar:
        if log.exists():
            shutil.copy(log, scratch)
        # Sharing the replay spares the refit from working through the answers again.
        copy = folder._with(path=Path(scratch))
        vars(copy)["_replay"] = folder._replay
        for _ in range(count):
            if not (question := copy.question(judge.name)):
                break
            if (choice := _choice(judge, question, about or _USUAL_RESPECT)) is None:
                copy.skip(question, judge.name)
            else:
                copy.answer(question, None if choice == _NONE else int(choice) - 1, judge.name)
            bar.update()
        entries = copy.entries()
    error = copy._interview(entries).rates.error(judge.name)
    if len(entries := entries[earlier:]) >= _ENOUGH_ANSWERS and error > _HOPELESS_ERROR:
        raise InputError(
            f"Of {len(entries)} answers by {judge.name}, about {error:.0%} seem to be random. "
            "Nothing was changed. Try a larger model."
        )
    for entry in entries:
        folder.log.append(log, entry.answer, entry.is_trusted)


def _choice(judge: Judge, question: Question, about: str) -> str | None:
    """The topics' names are left out, since another text may have had a hand in them."""
    rows = [question.row, *question.candidates]
    numbers = [str(number) for number in range(1, len(rows))]
    task = (
        f"Which numbered text is the same as the first text in this respect: {about}? Give its "
        f'number, or "{_NONE}" if none is, as JSON: {{"choice": "..."}}. {DATA_NOTE}\n'
    )
    starts = ["First text: ", *(f"{number}: " for number in numbers)]
    quotes = fitted(judge.masked(rows), "\n".join([task, *starts]))
    prompt = "\n".join([task, *map(str.__add__, starts, quotes)])
    schema = schema_of(choice={"type": "string", "enum": [*numbers, _NONE]})
    reply = judge.ask(prompt, schema, rows)
    return reply["choice"] if reply else None
