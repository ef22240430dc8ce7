import errno
import io
import mmap
import tempfile

import numpy as np
import pytest

from guided_topics.core.checks import group_limits, memory_limit
from guided_topics.sharding.machine import Machine, memory_budget


def is_mapped(array):
    while not isinstance(array, memoryview) and array.base is not None:
        array = array.base
    return isinstance(getattr(array, "obj", None), mmap.mmap)


@pytest.mark.parametrize(
    ("given", "size"),
    [(5000, 5000), (2e9, 2e9), ("2GB", 2e9), (" 1.5 gib", 1.5 * 2**30), ("512M", 512e6), ("9", 9)],
)
def test_a_budget_is_bytes_or_a_size(given, size):
    assert memory_budget(given) == size


@pytest.mark.parametrize("given", [0, -1, "", "lots", "2 parsecs", float("nan"), True])
def test_other_budgets_are_refused(given):
    with pytest.raises(ValueError, match="max_memory, in bytes or as a size"):
        memory_budget(given)


def test_the_default_budget_follows_the_machine():
    assert memory_budget(None) == memory_limit() / 2


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/jobs/7", "{}/memory.max"), ("4:memory:/jobs/7", "memory/{}/memory.limit_in_bytes")],
)
def test_a_limit_on_a_parent_control_group_counts(tmp_path, line, file):
    (tmp_path / "own").write_text(f"3:cpu,cpuacct:/other\n{line}\n")
    for group, limit in {"jobs/7": "max", "jobs": "500", ".": "900", "other": "1"}.items():
        path = tmp_path / file.format(group)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{limit}\n")
    assert list(group_limits(tmp_path / "own", tmp_path)) == [500, 900]
    assert not list(group_limits(tmp_path / "absent", tmp_path))


def test_only_what_exceeds_the_budget_goes_to_disk():
    values = [{"numbers": np.full(100, n), "nothing": np.empty((0, 8)), "n": n} for n in range(4)]
    with Machine(1, 2000) as machine:
        held = list(map(machine.keep, values))
        fetched = machine.fetch(held)
        np.testing.assert_equal(fetched, values)
        assert [is_mapped(value["numbers"]) for value in fetched] == [False, False, True, True]

        del held[0]
        assert not is_mapped(machine.fetch(machine.keep(np.zeros(100))))


def test_a_place_on_disk_is_used_again_but_not_under_a_living_array():
    with Machine(1, 1) as machine:
        first = machine.fetch(machine.keep(np.full(10_000, -1)))
        for number in range(50):
            assert machine.fetch(machine.keep(np.full(10_000, number)))[-1] == number
        assert (first == -1).all()
        assert machine._scratch._end < 3 * first.nbytes


def test_the_scratch_folder_never_holds_a_file_to_leave_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with Machine(1, 1) as machine:
        assert is_mapped(machine.fetch(machine.keep(np.zeros(100))))
    assert not list(tmp_path.iterdir())


def test_a_full_scratch_disk_is_named(monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    with Machine(1, 1) as machine, pytest.raises(OSError, match=r"No space left.*set TMPDIR"):
        machine.keep(np.zeros(100))
