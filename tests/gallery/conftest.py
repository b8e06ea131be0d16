"""Each test that takes `location` or `gallery` runs on SQLite and on $SAMEVOICE_TEST_POSTGRES."""

import os
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, make_url
from tiny_voices import Averaging, Shelf, voice

from samevoice.gallery import Gallery

TABLE_FILES = """
    WITH own AS (SELECT oid, reltoastrelid FROM pg_class WHERE relnamespace = current_schema()::regnamespace)
    SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM (
        SELECT oid FROM own UNION SELECT reltoastrelid FROM own WHERE reltoastrelid <> 0
    ) AS files
"""


@pytest.fixture
def shelf(monkeypatch):
    shelf = Shelf()
    monkeypatch.setattr("samevoice.gallery.gallery.load_model", shelf.load)
    return shelf


@pytest.fixture
def represented(monkeypatch):
    """The recordings that the tiny models have been run on."""
    names, represent = [], Averaging.represent
    monkeypatch.setattr(
        Averaging, "represent", lambda self, one: names.append(one.name) or represent(self, one)
    )
    return names


@pytest.fixture(scope="session")
def sql():
    """Run a statement behind the gallery's back, and return its rows."""

    def run(location, statement, *parameters):
        remote = location.startswith("postgresql")
        url = make_url(location).set(drivername="postgresql+psycopg") if remote else f"sqlite:///{location}"
        with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
            result = connection.exec_driver_sql(
                statement.replace("?", "%s") if remote else statement, parameters
            )
            return result.all() if result.returns_rows else None

    return run


@pytest.fixture
def new_location(tmp_path, sql):
    with ExitStack() as cleanup:

        def make(kind):
            name = f"test_{uuid.uuid4().hex}"
            if kind == "sqlite":
                return str(tmp_path / f"{name}.db")
            server = os.environ.get("SAMEVOICE_TEST_POSTGRES") or pytest.skip("no $SAMEVOICE_TEST_POSTGRES")
            sql(server, f"CREATE SCHEMA {name}")
            cleanup.callback(sql, server, f"DROP SCHEMA {name} CASCADE")
            url = make_url(server).update_query_dict({"options": f"-csearch_path={name}"})
            return url.render_as_string(hide_password=False)

        yield make


@pytest.fixture(params=["sqlite", "postgres"])
def kind(request):
    return request.param


@pytest.fixture
def location(kind, new_location):
    return new_location(kind)


@pytest.fixture
def on_disk(location, kind, sql):
    def read():
        if kind == "sqlite":
            return b"".join(path.read_bytes() for path in Path(location).parent.iterdir())
        sql(location, "CHECKPOINT")
        return b"".join(row[0] for row in sql(location, TABLE_FILES))

    return read


@pytest.fixture
def connect(shelf, new_location):
    """Open a gallery as another process would: it shares nothing with the others but the database."""
    with ExitStack() as opened:
        yield lambda *arguments: opened.enter_context(Gallery(*arguments))


@pytest.fixture
def gallery(connect, location):
    """Ana, in two languages, and Ben."""
    gallery = connect(location, "tiny")
    gallery.enroll("Ana", voice("ana", 1), language="es")
    gallery.enroll("Ana", voice("ana", 2, seconds=3), language="en")
    gallery.enroll("Ben", voice("ben", 1))
    return gallery
