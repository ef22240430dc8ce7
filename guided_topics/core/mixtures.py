"""Documents' mixtures of topics: a padded table, or for very many topics, a list for each."""

from functools import partial
from typing import Any, NamedTuple

from guided_topics import kernels
from guided_topics.kernels.arrays import Assignments, Floats, Ids, Longs, empty_table

from .threads import Runner

_ROWS_PER_TASK = 1024


class Listed(NamedTuple):
    """A document lists its own topics' shares. Any other's is its `base` × the document's rest."""

    base: Floats
    added: Floats
    """To every document's mixture. Both of these are padded."""
    rests: Floats
    offsets: Longs
    """Where each document's room begins in `topics` and `shares`, then the end."""
    sizes: Ids
    topics: Assignments
    shares: Floats

    def table(self, runner: Runner) -> Floats:
        table = empty_table(len(self.rests), len(self.base))
        runner.ranges(partial(rows_of(self).fill, table), len(table), _ROWS_PER_TASK)
        return table


Mixtures = Floats | Listed


def rows_of(mixtures: Mixtures) -> Any:
    """As the kernels read them."""
    return kernels.active.MixtureRows(*(mixtures if isinstance(mixtures, Listed) else [mixtures]))
