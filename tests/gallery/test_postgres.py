"""What only a database server can do to a gallery: hold on to deleted rows, keep a lock, or freeze."""

import socket
import struct
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from select import select

import psycopg
import pytest
from sqlalchemy import make_url
from tiny_voices import voice

from samevoice.gallery import StorageError, UnknownSpeaker, postgres, postgres_driver, postgres_rewrite

pytestmark = pytest.mark.parametrize("kind", ["postgres"])


def session(location, **options):
    return psycopg.connect(location.replace("+psycopg", ""), **options)


def until(condition):
    for _ in range(1000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("waited in vain")


@contextmanager
def snapshot(location, sql):
    with session(location) as other:
        other.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        yield


@contextmanager
def standby(location, sql, slot=""):
    """Does what a standby with hot_standby_feedback does while it runs a query."""
    xid, position = sql(location, "SELECT txid_current(), pg_current_wal_flush_lsn()::text")[0]
    held = (
        f"SELECT 1 FROM pg_stat_replication WHERE backend_xmin = '{xid % 2**32}' "
        f"UNION SELECT 1 FROM pg_replication_slots WHERE xmin = '{xid % 2**32}'"
    )
    link = session(location, replication="true", autocommit=True)
    try:
        link.pgconn.exec_(f"START_REPLICATION {slot} PHYSICAL {position}".encode())
        link.pgconn.put_copy_data(struct.pack("!cqIIII", b"h", 0, xid % 2**32, xid // 2**32, 0, 0))
        link.pgconn.flush()
        until(lambda: sql(location, held))
        yield
    finally:
        link.close()


@contextmanager
def abandoned_slot(location, sql):
    name = f"test_{uuid.uuid4().hex}"
    sql(location, "SELECT pg_create_physical_replication_slot(?)", name)
    try:
        with standby(location, sql, f"SLOT {name}"):
            pass
        yield
    finally:
        until(
            lambda: sql(
                location, "SELECT 1 FROM pg_replication_slots WHERE slot_name = ? AND NOT active", name
            )
        )
        sql(location, "SELECT pg_drop_replication_slot(?)", name)


@pytest.mark.parametrize("holder", [snapshot, standby, abandoned_slot])
def test_remove_says_when_the_server_keeps_a_voice(gallery, location, sql, on_disk, monkeypatch, holder):
    with holder(location, sql), monkeypatch.context() as patch:
        patch.setattr(postgres_rewrite, "PATIENCE_SECONDS", 0.05)
        with pytest.raises(StorageError, match=r"older transaction.* replication slot.* the removal is done"):
            gallery.remove("Ben")
    mark = voice("ben", 1).pcm[:8].tobytes()
    assert mark in on_disk()
    with pytest.raises(UnknownSpeaker):
        gallery.remove("Ben")
    assert mark not in on_disk()


def test_remove_holds_nobody_up_while_it_waits_for_a_lock(
    gallery, connect, location, sql, on_disk, monkeypatch
):
    monkeypatch.setattr(postgres, "_BEGIN_READ", "BEGIN; SET LOCAL lock_timeout = '5s'")
    with ThreadPoolExecutor(1) as thread, session(location) as idle:
        idle.execute("SELECT count(*) FROM samevoice_voiceprints")
        with (
            monkeypatch.context() as patch,
            pytest.raises(StorageError, match="keeps samevoice_voiceprints locked"),
        ):
            patch.setattr(postgres_rewrite, "PATIENCE_SECONDS", 1)
            thread.submit(gallery.remove, "Ben").result(20)
        again = thread.submit(gallery.remove, "Ben")
        for _ in range(10):
            assert connect(location).identify(voice("ana")).speaker == "Ana"
        assert not again.done()
    assert isinstance(again.exception(), UnknownSpeaker)
    assert voice("ben", 1).pcm[:8].tobytes() not in on_disk()


@pytest.fixture
def relayed(location):
    """The gallery's address through a relay, and an event that passes traffic on only while it is set."""
    url, flowing, over = make_url(location), threading.Event(), threading.Event()
    flowing.set()

    def relay(listener):
        peers = {}
        with ExitStack() as opened:
            while flowing.wait() and not over.is_set():
                for one in select([listener, *peers], [], [], 0.01)[0]:
                    if one is listener:
                        near = opened.enter_context(listener.accept()[0])
                        far = opened.enter_context(socket.create_connection((url.host, url.port or 5432)))
                        peers |= {near: far, far: near}
                    elif flowing.is_set() and one in peers:
                        with suppress(OSError):
                            if data := one.recv(65536):
                                peers[one].sendall(data)
                                continue
                        peers.pop(far := peers.pop(one))
                        far.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=relay, args=(listener,))).start()
        near = url.set(host="127.0.0.1", port=listener.getsockname()[1])
        yield f"{near.render_as_string(hide_password=False)}&connect_timeout=2", flowing
        over.set()
        flowing.set()
        thread.join()


@pytest.mark.parametrize("moment", ["between queries", "within a transaction"])
def test_a_frozen_server_gives_an_error_and_is_used_again_once_it_answers(
    gallery, connect, relayed, monkeypatch, moment
):
    (location, flowing), begin = relayed, postgres.Postgres.begin
    frozen = connect(location)
    frozen.lineup()
    with ThreadPoolExecutor(1) as thread, monkeypatch.context() as patch:
        patch.setattr(postgres_driver, "PING_SECONDS", 0.1)
        if moment == "between queries":
            flowing.clear()
        else:
            patch.setattr(postgres_driver, "STATEMENT_SECONDS", 0.5)
            patch.setattr(postgres.Postgres, "begin", lambda *a, **k: (begin(*a, **k), flowing.clear()))
        try:
            error = thread.submit(frozen.enroll, "Cy", voice("cy")).exception(20)
        finally:
            flowing.set()
    assert isinstance(error, StorageError)
    assert ("timeout expired" if moment == "between queries" else "has not answered") in str(error)
    assert frozen.enroll("Cy", voice("cy"))[0].added
