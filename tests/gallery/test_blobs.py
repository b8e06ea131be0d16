import struct
import zlib

import numpy as np
import pytest

from samevoice.gallery import blobs
from samevoice.models.model import Voiceprint

ARRAYS = {
    "odd": np.arange(3, dtype=np.int8),
    "transposed": np.arange(6.0).reshape(2, 3).T,
    "scalar": np.array(2.5, np.float32),
    "none": np.zeros((0, 4), np.float16),
    "languages": np.array(["zh", "yue"]),
}
BLOB = blobs.pack_voiceprint(Voiceprint(ARRAYS, 2.5, 3800.0, np.float32([0.25, 0.75]), "en zh"))


def test_arrays_come_back_exactly_and_aligned():
    back = blobs.unpack_voiceprint(BLOB)
    assert (back.seconds, back.bandwidth, back.languages.tolist(), back.cohort) == (
        2.5,
        3800,
        [0.25, 0.75],
        "en zh",
    )
    assert back.arrays.keys() == ARRAYS.keys()
    for name, array in back.arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
        assert array.flags.aligned


def test_every_changed_byte_and_every_cut_is_noticed():
    for place in range(len(BLOB)):
        for damaged in (BLOB[:place], BLOB[:place] + bytes([BLOB[place] ^ 4]) + BLOB[place + 1 :]):
            with pytest.raises(blobs.Damaged):
                blobs.unpack_voiceprint(damaged)


def test_stored_bytes_are_never_taken_for_python_objects():
    body = BLOB[4:].replace(b'"<f8"', b'"|O" ')
    with pytest.raises(blobs.Damaged):
        blobs.unpack_voiceprint(struct.pack("<I", zlib.crc32(body)) + body)
