"""The stored gallery of each format opens whole, and format 1 migrates, on both databases."""

import uuid
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from sqlalchemy import inspect

from benchmarks.crashes import load_stored
from samevoice.audio import Audio
from samevoice.gallery import EnrolmentRefused, Gallery, Speaker, StorageError, blobs, schema, sqlite
from samevoice.gallery.store import Store
from samevoice.gallery.transaction import Transaction

STORED = Path(__file__).parent / "stored"
SPEAKERS = [Speaker("Allison Smith", 2, 4.4, ["en", "es"]), Speaker("Carlo Flora", 1, 3.0, [])]


@pytest.fixture
def old(location):
    """The gallery that 0.1.0 wrote."""
    load_stored(STORED / "format-1.db", location)
    with Gallery(location) as gallery:
        yield gallery


def format_of(sql, location):
    return sql(location, "SELECT format FROM samevoice_gallery")[0][0]


def assert_answers(gallery, examples):
    for name, clip in ("Allison Smith", "allison/en-test1.opus"), ("Carlo Flora", "carlo/it-test1.opus"):
        assert gallery.identify(examples / clip).candidates[0].speaker == name


def layout(location):
    with closing(Store(location)) as store:
        found = inspect(store._database.engine)
        parts = found.get_columns, found.get_indexes, found.get_foreign_keys, found.get_unique_constraints
        return {table: [repr(part(table)) for part in parts] for table in found.get_table_names()}


def test_format_1_is_read_as_it_is_and_migrates_with_its_first_change(
    old, location, kind, new_location, examples, sql
):
    assert (old.model_name, old.speakers()) == ("builtin", SPEAKERS)
    stored = sql(location, "SELECT digest, speech FROM samevoice_recordings ORDER BY digest")
    heard = [blobs.unpack_speech(blob, "", digest).seconds for digest, blob in stored]
    assert min(heard) > 0.5 and sum(heard) > 0.85 * 7.4  # by today's detector
    assert_answers(old, examples)
    listed, sounds = old.recordings(), [old.wav(id) for id in (1, 2, 3)]
    assert {(one.source, one.date, one.label) for one in listed} == {(None, None, None)}
    old.copy(copy := new_location(kind))
    assert (format_of(sql, location), format_of(sql, copy)) == (1, 2)

    with Gallery(location) as other, Gallery(copy) as copied:
        assert other.enroll("Carlo Flora", examples / "carlo/it-enrol2.opus")[0].recording == 4
        assert copied.recordings() == listed
    assert format_of(sql, location) == 2 and layout(location) == layout(copy)
    assert old.recordings()[:3] == listed and [old.wav(id) for id in (1, 2, 3)] == sounds
    assert set(stored) < set(sql(location, "SELECT digest, speech FROM samevoice_recordings"))
    old.rebuild()
    assert_answers(old, examples)


def test_a_file_that_the_first_release_stored_is_not_stored_again(old, examples):
    clip, another = (Audio(examples / f"carlo/it-enrol{take}.opus", end=3) for take in (1, 2))
    with pytest.raises(EnrolmentRefused, match="already enrolled as Carlo Flora"):
        old.enroll("Karl", clip)
    again, new = old.enroll("Carlo Flora", clip, another, force=True)
    assert (again.added, again.recording, new.added) == (False, 3, True)
    assert old.recordings()[2].source is not None


def test_a_read_only_gallery_of_format_1_answers(old, location, kind, examples, sql, tmp_path, monkeypatch):
    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(sqlite, "_PRAGMAS", "PRAGMA query_only = ON")
    with Gallery(
        location if kind == "sqlite" else f"{location}+-cdefault_transaction_read_only%3Don"
    ) as reader:
        assert_answers(reader, examples)
        assert reader.speakers() == SPEAKERS and len(reader.export(tmp_path / "out", "Allison Smith")) == 2
        assert not [one for one in reader.check() if "same person" in one.to_json().values()]
        with pytest.raises(StorageError, match=r"read-?only"):
            reader.rename("Carlo Flora", "Carlo")
    assert format_of(sql, location) == 1


def test_a_migration_is_undone_with_the_change_that_failed(old, location, sql, monkeypatch):
    before = layout(location)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Transaction, "remove", lambda *_: 1 / 0)
        old.rename("Carlo Flora", "Carlo")
    assert (format_of(sql, location), layout(location), old.speakers()) == (1, before, SPEAKERS)


def test_a_rewrite_that_format_1_still_owes_is_done(old, location, sql):
    sql(location, "UPDATE samevoice_gallery SET residue = true")
    old.remove()
    assert sql(location, "SELECT format, residue FROM samevoice_gallery") == [(2, False)]


@pytest.mark.parametrize("kind", ["postgres"])
def test_other_roles_keep_their_rights_after_a_migration(old, location, sql):
    role, (space,) = f'"test %:{uuid.uuid4().hex}"', sql(location, "SELECT current_schema()")[0]
    sql(location, f"CREATE ROLE {role}".replace("%", "%%"))
    try:
        sql(location, f"GRANT USAGE ON SCHEMA {space} TO PUBLIC")
        grant = f"GRANT SELECT ON ALL TABLES IN SCHEMA {space} TO pg_monitor, {role}"
        sql(location, f"{grant}; ALTER TABLE {schema.recordings} OWNER TO {role}".replace("%", "%%"))
        old.rename("Carlo Flora", "Carlo")
        with Gallery(f"{location}+-crole%3Dpg_monitor") as reader:
            assert len(reader.recordings()) == 3
        query = "SELECT tableowner FROM pg_tables WHERE (schemaname, tablename) = (?, 'samevoice_catalogue')"
        assert sql(location, query, space) == [(role.strip('"'),)]
    finally:
        sql(location, f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}".replace("%", "%%"))


def test_the_stored_gallery_of_format_2_opens_whole(location, examples):
    load_stored(STORED / "format-2.db", location)
    with Gallery(location) as gallery:
        listed = gallery.recordings()
        assert [(one.id, one.speaker, one.language, one.label) for one in listed] == [
            (1, "Allison Smith", "en", "réception"),
            (3, "Carlo Flora", None, None),
        ]
        assert isinstance(listed[0].date, datetime) and gallery.model_name == "builtin"
        assert_answers(gallery, examples)
        assert not gallery.enroll("Carlo Flora", Audio(examples / "carlo/it-enrol1.opus", end=3))[0].added
        assert gallery.enroll("June", examples / "june/fr-test1.opus")[0].recording == 5
        gallery.rebuild()
