"""How the whole fit of DrsLdaModel gains from more threads.

python -m benchmarks.speed_threads [threads] [limits]

`threads` times it on up to all of the machine's cores. `limits` needs only one core: it measures
what holds more threads back, and estimates their gain from that.
"""

import heapq
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

import numpy as np
from scipy.sparse import vstack

from gensim_drs import DrsLdaModel
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.threads import Runner, usable_cores

from .tables import Rows, cpu_timed, run_tables, timed

THREADS = [2**power for power in range(usable_cores().bit_length())]
CORES = 16
# Waking a thread and passing it the GIL is taken to cost this many seconds.
HAND_OFF = 50e-6
SAMPLES_A_SECOND, SAMPLED_SECONDS = 500, 4


@cache
def fits() -> dict[str, Callable[..., DrsLdaModel]]:
    from .datasets import newsgroups

    data = newsgroups()
    copies = vstack([pack_corpus(data.train, len(data.dictionary)).matrix()] * 20, "csr")
    settings = {"id2word": data.dictionary, "random_state": 0, "progress": False}
    return {
        "20 Newsgroups, K = 20": partial(DrsLdaModel, data.train, 20, **settings),
        "K = 50": partial(DrsLdaModel, data.train, 50, **settings),
        "K = 400": partial(DrsLdaModel, data.train, 400, **settings),
        "Twenty copies in a SciPy matrix, K = 50": partial(DrsLdaModel, copies, 50, **settings),
    }


def threads() -> Rows:
    """The median of five fits each. The thread counts take turns."""
    yield ["Seconds, speed", *(f"{n} thread{'s' * (n > 1)}" for n in THREADS)]
    for title, fit in fits().items():
        seconds = np.median([[timed(fit, workers=n)[1] for n in THREADS] for _ in range(5)], axis=0)
        yield [title, *(f"{taken:.2f}, {seconds[0] / taken:.1f}×" for taken in seconds)]


@dataclass
class Rehearsal:
    """Runs a fit's tasks in turn, and works out from their times how threads would run them."""

    clock: Callable[[], float] = time.thread_time
    span: float = 0
    """The seconds that threads would take, if they never waited for the GIL."""
    alone: float = 0
    """Those of them in which only one thread has work."""
    forks: int = 0
    hand_offs: int = 0

    def run(self, fit: Callable[..., Any]) -> Self:
        with patch.object(Runner, "each", lambda *given: self._each(*given)):
            _, self.span, self.alone = self._measure(partial(fit, workers=CORES))
        return self

    def _measure(self, task: Callable[[], object]) -> tuple[float, float, float]:
        """A task's work, span and time alone. Its forks note how those differ from the work."""
        outer, began = (self.span, self.alone), self.clock()
        self.span = self.alone = 0
        task()
        work = self.clock() - began
        measures = work, work + self.span, work + self.alone
        self.span, self.alone = outer
        return measures

    def _each(self, runner: Runner, task: Callable[[int], object], count: int) -> None:
        if min(count, runner.workers) > 1:
            self.side_by_side(task, count, runner.workers)
        else:
            for index in range(count):
                task(index)

    def side_by_side(self, task: Callable[[int], object], count: int, workers: int) -> None:
        total, threads = 0.0, [(0.0, 0.0)]  # when each is free, and its last task's time alone
        for index in range(count):
            work, span, alone = self._measure(partial(task, index))
            # Threads wake one after another, and the one that is free first takes the task.
            if len(threads) < workers and len(threads) * HAND_OFF < threads[0][0]:
                heapq.heappush(threads, (len(threads) * HAND_OFF, 0))
            heapq.heapreplace(threads, (threads[0][0] + span, alone))
            total += work
        *_, (last_but_one, _), (end, alone) = (0.0, 0.0), *sorted(threads)
        self.span += max(end, total / workers) - total
        self.alone += min(alone, end - last_but_one) - total
        self.forks, self.hand_offs = self.forks + 1, self.hand_offs + len(threads) - 1


def rehearse(file: str) -> None:
    """Repeat the pickled fit, and leave in its place a fit's CPU seconds for each that passed."""
    fit, repeats = pickle.loads(Path(file).read_bytes()), 0
    began, cpu_began = time.perf_counter(), time.process_time()
    while (waited := time.perf_counter() - began) < SAMPLED_SECONDS:
        # Reading the CPU time is a system call, in which other processes would take their turns.
        Rehearsal(time.perf_counter).run(fit)
        repeats += 1
    Path(file).write_text(str((time.process_time() - cpu_began) / waited / repeats))


def seconds_holding_the_gil(fit: Callable[..., Any]) -> float:
    """In those of a fit's tasks that have others beside them, by py-spy's samples."""
    with tempfile.TemporaryDirectory() as folder:
        file, stacks = Path(folder, "fit"), Path(folder, "stacks")
        file.write_bytes(pickle.dumps(fit))
        script = f"from {__spec__.name} import rehearse; rehearse({str(file)!r})"
        options = f"record --gil --nonblocking --format raw --rate {SAMPLES_A_SECOND} --output"
        command = ["py-spy", *options.split(), str(stacks), "--", sys.executable, "-c", script]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)  # it can fail on leaving
        lines = stacks.read_text().splitlines()
        samples = sum(int(line.split()[-1]) for line in lines if "side_by_side" in line)
        return samples / SAMPLES_A_SECOND * float(file.read_text())


def limits() -> Rows:
    """Shares are of the fit's time on one thread. Each time is the least of three."""
    yield ["Fit", "One thread alone", "GIL in tasks", "Forks", "Hand-offs", f"Estimate for {CORES}"]
    for title, fit in fits().items():
        seconds = min(cpu_timed(fit, workers=1)[1] for _ in range(3))
        found = min((Rehearsal().run(fit) for _ in range(3)), key=attrgetter("span"))
        held = seconds_holding_the_gil(fit)
        shares = f"{found.alone / seconds:.0%}", f"{held / seconds:.0%}"
        gain = seconds / (found.span + held)
        yield [title, *shares, found.forks, f"{found.hand_offs:,}", f"{gain:.1f}×"]


if __name__ == "__main__":
    run_tables([threads, limits], sys.argv[1:], __doc__)
