"""From a changed folder to a finished step: names, seeds, and the account of what moved."""

from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from gensim_drs.folder.fitted import FittedFolder
from guided_topics.core.messages import counted

from .record import Flow, Step

F = TypeVar("F", bound=FittedFolder)
_NAMED_IN_SUMMARY = 5
_REASON = "num_topics_reason"


class Change(NamedTuple, Generic[F]):
    folder: F
    summary: str


def steered(folder: F, model: Any = None, **changes: Any) -> F:
    """With another model, if one is given, and with `changes` to its `Steering`."""
    steering = replace(folder._steered, **changes)
    return replace(folder, model=model or folder.model, steering=steering)


def with_new_topics(folder: F, model: Any, rows: np.ndarray, columns: np.ndarray) -> F:
    """The `model` has more topics, which get the next ids, and `rows` go to its `columns`."""
    old, count = folder._steered, model.num_topics - folder.model.num_topics
    ids, places = [*old.ids, *range(old.next_id, old.next_id + count)], old.places.copy()
    places[rows] = np.array(ids)[columns]
    names = old.names + [""] * count
    return steered(folder, model, ids=ids, names=names, next_id=old.next_id + count, places=places)


def finished(before: F, change: Change[F], kind: str) -> F:
    """From here on, the names and the documents' topics stay until a step changes them."""
    after = change.folder
    results, topics, steering = after.results, after.topics, after._steered
    names, places = [topic.name for topic in topics], steering.ids_of(results.main)
    after = steered(after, after.model._named(names), names=names, places=places)

    flows = _flows(before, after)
    new = [topic for topic in topics if topic.id >= before._steered.next_id]
    old = before._steered.places
    moved = np.count_nonzero(old != places[: len(old)])
    summary = [change.summary]
    if new and kind != "add":
        shown = ", ".join(f"{topic.id} “{topic.name}”" for topic in new[:_NAMED_IN_SUMMARY])
        more = ", …" * (len(new) > _NAMED_IN_SUMMARY)
        summary.append(f"New topic{'s' * (len(new) > 1)}: {shown}{more}.")
    if kind != "rename":
        texts = counted(len(old), "text" if len(old) == len(places) else "earlier text")
        summary.append(f"Of {texts}, {moved:,} changed topic.")
    step = Step(kind, " ".join(summary), flows, [topic.id for topic in new], {})

    after = _with_seeds(before, steered(after, steps=(*before.steps, step)))
    vars(after).update(results=results, topics=topics)
    return after


def _with_seeds(before: F, after: F) -> F:
    """Seeds go by their topics' names, which the step may have changed."""
    names = dict(zip(after._steered.ids, after._steered.names, strict=True))
    described = {
        names[topic.id]: vectors
        for topic in before.topics
        if topic.id in names
        and (vectors := (before.seed_embeddings or {}).get(topic.name)) is not None
    }
    vocabulary = after.preparation.vocabulary
    words = {
        name: [vocabulary[word] for word in seeds]
        for name, seeds in zip(names.values(), after.model._seed_lists(), strict=True)
        if seeds or name in described
    }
    settings = {name: value for name, value in after.settings.items() if name != _REASON}
    return replace(after, settings=settings | {"seed_words": words}, seed_embeddings=described)


def _flows(before: F, after: F) -> list[Flow]:
    old, new = before._steered, after._steered
    # Below the id of no topic comes that of no row.
    sources = np.pad(old.places, (0, len(new.places) - len(old.places)), constant_values=-2)
    pairs = np.column_stack([sources, new.places])[sources != new.places]
    pairs, sizes = np.unique(pairs, axis=0, return_counts=True)
    old_names, new_names = (
        dict(zip(each.ids, each.names, strict=True)) | {-1: "No topic", -2: "New rows"}
        for each in (old, new)
    )
    flows = [
        Flow(_id(source), old_names[source], _id(target), new_names[target], size)
        for (source, target), size in zip(pairs.tolist(), sizes.tolist(), strict=True)
    ]
    return sorted(flows, key=lambda flow: -flow.documents)


def _id(place: int) -> int | None:
    return place if place >= 0 else None
