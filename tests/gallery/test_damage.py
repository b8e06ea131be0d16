"""Names and digests carry no checksum, so damage to one has to show against its other copies."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from tiny_voices import voice

from samevoice.gallery import StorageError, blobs, sqlite

NAMES = ["caller 2", "caller 3"]  # one bit apart


@pytest.fixture
def callers(connect, location):
    gallery = connect(location, "tiny")
    for name in NAMES:
        gallery.enroll(name, voice(name, 1), voice(name, 2))
    return gallery


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(sqlite, "_CHECKED_BYTES", 0)
    return request.param


@pytest.mark.parametrize("kind", ["sqlite"])
@pytest.mark.parametrize(
    ("key", "bit"), [("name", 1), ("name", 4), ("name", 128), ("digest", 1)], ids=lambda value: str(value)
)
def test_a_flipped_bit_in_any_copy_of_a_key_is_reported_or_harmless(
    callers, connect, location, tmp_path, size, key, bit
):
    def identified(gallery):
        return [gallery.identify(voice(name), top=None) for name in NAMES]

    def copied(gallery):
        (copy := tmp_path / "copy.db").unlink(missing_ok=True)
        gallery.copy(copy)
        return connect(copy).speakers(), identified(connect(copy))

    def rebuilt(gallery):
        gallery.rebuild()
        return identified(gallery)

    def enrolled(gallery):
        gallery.enroll(NAMES[0], voice(NAMES[0], 3))
        return identified(gallery)

    def removed(gallery):
        gallery.remove(NAMES[0])
        return gallery.speakers(), voice(NAMES[0], 1).pcm[:8].tobytes() in path.read_bytes()

    path = Path(location)
    whole = path.read_bytes()
    text = NAMES[0] if key == "name" else blobs.speech_digest(voice(NAMES[0], 1))
    places = [found.end() - 1 for found in re.finditer(text.encode(), whole)]
    assert len(places) >= 4
    for use in (identified, lambda gallery: gallery.speakers(), copied, rebuilt, enrolled, removed):
        path.write_bytes(whole)
        expected, reported = use(connect(path)), len(places)
        for place in places:
            path.write_bytes(whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :])
            with suppress(StorageError):
                assert use(connect(path)) == expected, (use, place)
                reported -= 1
        assert reported == len(places) or size == "large"


@pytest.mark.parametrize(
    "change",
    [
        "speakers SET name = 'caller 6' WHERE name = 'caller 2'",
        "recordings SET speaker = 'caller 6' WHERE speaker = 'caller 2'",
        "recordings SET speaker = 'caller 3' WHERE speaker = 'caller 2'",
        "catalogue SET speaker = 'caller 3' WHERE id = 1",
    ],
)
def test_tables_that_disagree_are_reported(callers, connect, location, kind, sql, tmp_path, change):
    unchecked = "SET session_replication_role = replica; " if kind == "postgres" else ""
    sql(location, f"{unchecked}UPDATE samevoice_{change}")
    gallery = connect(location)
    uses = [
        gallery.speakers,
        gallery.rebuild,
        lambda: gallery.copy(tmp_path / "copy.db"),
        lambda: gallery.enroll("caller 2", voice("caller 2", 3)),
        lambda: gallery.remove("caller 2"),
    ]
    for use in uses + [gallery.lineup] * change.startswith("speakers"):
        with pytest.raises(StorageError, match="is damaged"):
            use()


def test_speech_under_the_digest_of_other_speech_is_reported(callers, location, sql):
    other = blobs.pack_speech(voice("caller 3", 1))
    sql(location, "UPDATE samevoice_recordings SET speech = ? WHERE speaker = 'caller 2'", other)
    with pytest.raises(StorageError, match="is damaged"):
        callers.rebuild()


@pytest.mark.parametrize(
    "change",
    [
        "recordings SET language = 'et' WHERE language = 'es'",
        "recordings SET language = NULL WHERE language = 'es'",
        "recordings SET seconds = 2.01 WHERE language = 'es'",
        "catalogue SET label = 'x', added = added + 1 WHERE id = 1",
    ],
)
def test_a_damaged_detail_is_reported_and_its_recording_can_be_removed(
    gallery, location, sql, tmp_path, change
):
    sql(location, f"UPDATE samevoice_{change}")
    for use in (
        gallery.speakers,
        gallery.recordings,
        gallery.rebuild,
        lambda: gallery.copy(tmp_path / "copy.db"),
        lambda: gallery.relabel(1, label="sealed again"),
        lambda: gallery.merge("Ben", "Ana"),
        lambda: gallery.enroll("Ana", voice("ana", 3)),
    ):
        with pytest.raises(StorageError, match=r"is damaged; .* or remove recording 1$"):
            use()
    gallery.remove_recordings(1)
    assert [one.id for one in gallery.recordings()] == [2, 3]
