import numpy as np
import pytest

from guided_topics.storage.arrays import naming_damage, read_arrays, require_array, write_arrays

TABLE = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_numpy_and_we_read_each_others_files(tmp_path):
    write_arrays(tmp_path / "ours.npz", {"note.json": b"{}", "table": TABLE.T})
    with np.load(tmp_path / "ours.npz") as saved:
        np.testing.assert_equal(dict(saved), {"note.json": b"{}", "table": TABLE.T})
    np.savez(tmp_path / "theirs.npz", table=TABLE.T)
    table = require_array(read_arrays(tmp_path / "theirs.npz"), "table", np.float32, (3, None))
    assert table.flags.c_contiguous
    np.testing.assert_equal(table, TABLE.T)


@pytest.mark.parametrize(
    ("arrays", "reason"),
    [
        ({"other": TABLE}, "it lacks 'table'"),
        ({"table": TABLE.T}, r"float32 of shape \(3, 2\)"),
        ({"table": TABLE.astype(float)}, "float64 of shape"),
        ({"table": TABLE - 1}, "no fit gives"),
        ({"table": TABLE + 1}, "no fit gives"),
        ({"table": TABLE * np.nan}, "NaN or infinity"),
        ({"table": TABLE.astype(object)}, "Object arrays cannot be loaded"),
    ],
)
def test_an_unsafe_array_is_refused_with_the_reason(tmp_path, arrays, reason):
    np.savez(tmp_path / "a.npz", **arrays)
    refused = pytest.raises(ValueError, match=rf"^Broken \(.*{reason}.*\)\. Mend it\.$")
    with refused, naming_damage("Broken", "Mend it."):
        require_array(read_arrays(tmp_path / "a.npz"), "table", np.float32, (2, None), 0, 5)
