import numpy as np
import pytest

from samevoice.npz import DamagedArchive, read_npz

ARRAYS = {"long": np.arange(9000, dtype=np.uint8), "paths": np.array(["a.wav"])}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_flipped_bit_is_reported_or_changes_nothing(tmp_path, save):
    path = tmp_path / "x.npz"
    save(path, **ARRAYS)
    whole, reported = path.read_bytes(), 0
    for at in [*range(200), *range(len(whole) - 350, len(whole))]:  # the headers and the directory
        for bit in (1, 64):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
            try:
                np.testing.assert_equal(read_npz(path), ARRAYS)
            except DamagedArchive:
                reported += 1
    assert reported > 500
