import threading
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from guided_topics.core.threads import Runner, single_threaded_libraries


@pytest.mark.parametrize("workers", [1, 3])
def test_ranges_cover_every_row_once(workers):
    seen = []
    with Runner(workers) as runner:
        runner.ranges(lambda start, stop: seen.extend(range(start, stop)), 1001, 10)
    assert sorted(seen) == list(range(1001))


def test_tasks_run_side_by_side_on_threads_that_then_end():
    before, meeting = threading.active_count(), threading.Barrier(3, timeout=30)
    with Runner(3) as runner:
        runner.each(lambda _: meeting.wait(), 3)
    assert threading.active_count() == before


def test_one_worker_is_the_calling_thread():
    threads = set()
    Runner(1).each(lambda _: threads.add(threading.get_ident()), 50)
    assert threads == {threading.get_ident()}


@pytest.mark.parametrize("failing_in_caller", [True, False])
def test_a_failure_in_any_thread_reaches_the_caller(failing_in_caller):
    caller, meeting = threading.get_ident(), threading.Barrier(2, timeout=30)

    def task(_):
        meeting.wait()
        if (threading.get_ident() == caller) == failing_in_caller:
            raise KeyboardInterrupt

    with Runner(2) as runner, pytest.raises(KeyboardInterrupt):
        runner.each(task, 2)


@pytest.mark.parametrize("workers", [0, -1, 1.5, "2"])
def test_bad_workers_are_refused(workers):
    with pytest.raises(ValueError, match="workers must be a whole number of at least 1"):
        Runner(workers)


def test_libraries_are_held_to_one_thread():
    with single_threaded_libraries():
        assert {library["num_threads"] for library in threadpool_info()} == {1}


def test_by_default_there_is_a_worker_for_each_core_that_joblib_allows(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib takes the least of this and any quota
    assert (Runner(None).workers, Runner(3).workers) == (1, 3)


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_tasks_side_by_side_can_share_out_work_of_their_own(workers):
    table = np.arange(10_000.0).reshape(-1, 2)
    with Runner(workers) as runner:
        tasks = [partial(runner.by_rows, each, table) for each in (np.sqrt, np.negative, np.sign)]
        results = runner.results(*tasks)
    np.testing.assert_array_equal(results, [np.sqrt(table), -table, np.sign(table)])


def test_a_thread_that_has_finished_helps_with_the_work_of_another():
    begun, meeting = threading.Event(), threading.Barrier(2, timeout=30)

    def share_out():
        begun.set()
        runner.each(lambda _: meeting.wait(), 2)

    with Runner(2) as runner:
        assert runner.results(partial(begun.wait, 30), share_out) == [True, None]


def test_the_threads_of_a_dropped_runner_end():
    runner, meeting, threads = Runner(3), threading.Barrier(3, timeout=30), set()
    runner.each(lambda _: (threads.add(threading.current_thread()), meeting.wait()), 3)
    del runner
    for thread in threads - {threading.current_thread()}:
        thread.join(30)
        assert not thread.is_alive()
