"""How far a fit has come, and the form that this takes in a checkpoint."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from guided_topics.core.mixtures import Listed
from guided_topics.core.tokens import Tokens
from guided_topics.kernels.arrays import padded
from guided_topics.sharding.executors import Executor, Future
from guided_topics.storage.checkpoints import (
    Arrays,
    Checkpoints,
    Saved,
    checked,
    digest,
    read_arrays,
)

from .counts import Counts
from .rounds import Shard, ShardState
from .shard_setup import FitInputs
from .steps.listed_logits import PriorCounts, room_for


@dataclass
class FitRecord:
    """The part that is plain values."""

    seed: int
    margin: float
    weight: float
    sizes: list[float] | None = None
    """The topics' sizes at the start, if the fit is adaptive. Format 1 had no such fits."""
    history: list[dict[str, Any]] = field(default_factory=list)
    kept_round: int = 0
    """The round whose sample becomes the model, counted from 1."""
    meaning_trust: float = 1.0
    """How far the start followed any embeddings, from 0 to 1."""
    is_spectral: bool = False
    """Whether to stop early and spread rare words, as formats 1 and 2 never did."""


@dataclass
class Progress:
    record: FitRecord
    alpha: np.ndarray
    eta: np.ndarray
    states: list[Future[ShardState]]
    kept: list[Future[ShardState]]

    def save(self, checkpoints: Checkpoints) -> Saved:
        priors = {"alpha": self.alpha, "eta": self.eta}
        rounds, record = len(self.record.history), asdict(self.record)
        states = [self.states] if self.kept is self.states else [self.states, self.kept]
        return checkpoints.write(rounds, record, priors, _arrays_of, *states)

    @classmethod
    def load(
        cls, saved: Saved, executor: Executor, shards: list[Future[Shard]], base: Counts
    ) -> Self:
        record, shared = saved.record(FitRecord), saved.shared()
        alpha = checked(shared, "alpha", base.alpha.shape, base.alpha.dtype)
        eta = checked(shared, "eta", base.eta.shape, base.eta.dtype)

        def read(prefix: str) -> list[Future[ShardState]]:
            files = saved.shard_files(len(shards))
            shared = {
                "prefix": prefix,
                "num_topics": len(alpha),
                "has_prior_counts": bool(record.sizes),
            }
            return executor.map(_read_state, shards, files, **shared)

        states = read("")
        kept = states if record.kept_round == len(record.history) else read("kept_")
        return cls(record, alpha, eta, states, kept)


def inputs_of(problem: FitInputs, seed: int | None) -> dict[str, Any]:
    """What must be the same for a fit to resume from another's checkpoint."""
    base = problem.base
    settings = asdict(problem.settings)
    del settings["eval_every"]
    settings["consensus"] = settings.pop("start")["consensus"]
    return settings | {
        "random_state": seed,
        "num_topics": len(base.alpha),
        "triplets": digest(problem.triplets),
        "embeddings": digest(problem.embeddings),
        "seed_embeddings": digest(*problem.seeds.descriptions.values())
        if problem.seeds
        else digest(),
        "priors, seed words or earlier counts": digest(
            base.alpha, base.eta, base.sstats, base.background_counts
        ),
    }


def _arrays_of(*states: ShardState) -> Arrays:
    arrays: Arrays = {}
    if prior_counts := states[0].prior_counts:
        arrays |= {"topics": prior_counts.topics, "holds": prior_counts.weights}
    for prefix, (assignments, logits, *_) in zip(("", "kept_"), states, strict=False):
        arrays[f"{prefix}assignments"] = assignments
        if isinstance(logits, Listed):
            arrays |= {f"{prefix}listed_{name}": part for name, part in logits._asdict().items()}
        else:
            arrays[f"{prefix}logits"] = logits
    return arrays


def _read_state(
    shard: Shard, file: Path, prefix: str, num_topics: int, has_prior_counts: bool
) -> ShardState:
    arrays, tokens = read_arrays(file), shard.tokens
    shape = tokens.num_documents, padded(num_topics + 1)
    return ShardState(
        checked(arrays, prefix + "assignments", (len(tokens),), np.uint16, below=num_topics + 1),
        _read_lists(arrays, f"{prefix}listed_", tokens, num_topics)
        if f"{prefix}listed_base" in arrays and not shard.links
        else checked(arrays, prefix + "logits", shape, np.float32),
        PriorCounts(
            checked(arrays, "topics", shape[:1], np.uint16, below=num_topics),
            checked(arrays, "holds", shape[:1], np.float32),
        )
        if has_prior_counts
        else None,
    )


def _read_lists(arrays: Arrays, prefix: str, tokens: Tokens, num_topics: int) -> Listed:
    def read(name: str, size: int, dtype: type = np.float32, below: float = np.inf) -> Any:
        return checked(arrays, prefix + name, (size,), dtype, below)

    width, offsets = padded(num_topics + 1), room_for(tokens, num_topics)
    size, room = tokens.num_documents, offsets[-1]
    return Listed(
        read("base", width),
        read("added", width),
        read("rests", size),
        offsets,
        np.clip(read("sizes", size, np.int32), 0, np.diff(offsets)).astype(np.int32),
        read("topics", room, np.uint16, below=num_topics + 1),
        read("shares", room),
    )
