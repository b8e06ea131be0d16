"""Clients that say nothing or read nothing, and a database that never answers, stop nobody else."""

import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import pytest

from samevoice.server import limits

HEALTH = b"GET /health HTTP/1.1\r\nHost: test\r\n\r\n"
# 256 file descriptors is the default on macOS.
SERVE = """
import resource
from samevoice.cli import main
from samevoice.server import limits
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
limits.STOP_SECONDS = 0.2
main()
"""


@contextmanager
def command(gallery, *options):
    arguments = [sys.executable, "-c", SERVE, "serve", gallery.location, "--port", "0", *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            address, token = server.stdout.readline().split()[1].split("/#token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=address, headers=headers, timeout=20, trust_env=False) as client:
                client.get("/health", headers={"Connection": "close"})
                yield server, client
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def no_token_of_the_users(monkeypatch):
    monkeypatch.delenv("SAMEVOICE_TOKEN", raising=False)


def connect(client):
    return socket.create_connection(("127.0.0.1", client.base_url.port), timeout=20)


@pytest.mark.parametrize(
    "opening",
    [
        b"",
        b"GET /health HTTP/1.1\r\nX: ",
        HEALTH + b"GET /health HTTP/1.1\r\nX: ",
        b"POST /v1/identify HTTP/1.1\r\nHost: test\r\nContent-Length: 9999\r\n\r\n",
        HEALTH.replace(b"health", b"app.js") * 1500,
    ],
    ids=["silent", "in its headers", "in its next headers", "after a refusal", "not reading"],
)
def test_a_connection_that_waits_on_its_client_is_closed(client, monkeypatch, opening):
    monkeypatch.setattr(limits, "SILENT_SECONDS", 0.1)
    with connect(client) as connection:
        connection.sendall(opening)
        with suppress(ConnectionError):
            if not opening:
                assert connection.recv(1) == b""
                return
            for _ in range(500):
                time.sleep(0.02)
                connection.send(b"x")
            pytest.fail("the connection is still open")


def test_a_request_that_takes_long_keeps_its_connection(client, gallery, monkeypatch):
    monkeypatch.setattr(limits, "SILENT_SECONDS", 0.2)
    monkeypatch.setattr(gallery, "speakers", lambda: time.sleep(0.6) or [])
    with httpx.Client(base_url=client.base_url, headers=client.headers, trust_env=False) as fresh:
        assert fresh.get("/v1/speakers").json() == []


def test_more_silent_connections_than_descriptors_leave_the_service_up_and_its_log_short(gallery):
    with command(gallery) as (server, client), ExitStack() as silent:
        server.send_signal(signal.SIGSTOP)  # so that they all arrive at once
        for _ in range(400):
            silent.enter_context(connect(client))
        server.send_signal(signal.SIGCONT)
        assert client.get("/health").status_code == 200
        assert len(client.get("/v1/speakers").json()) == 3
        server.terminate()
        log = server.communicate(timeout=20)[1]
    assert [line.split()[2] for line in log.splitlines()] == ["GET"] * 3


def test_sigterm_stops_a_server_whose_database_never_answers(gallery):
    with (
        command(gallery, "--max-requests", "1") as (server, client),
        closing(sqlite3.connect(gallery.location)) as stuck,
        ThreadPoolExecutor(1) as other,
    ):
        stuck.execute("BEGIN EXCLUSIVE")
        # Asked again if it met the probe below, which holds the only place for a moment.
        waiting = other.submit(
            lambda: next(one for _ in range(100) if "busy" not in (one := client.get("/v1/speakers")).text)
        )
        assert 503 in (time.sleep(0.05) or client.get("/v1/unknown").status_code for _ in range(200))
        server.terminate()
        log = server.communicate(timeout=20)[1]
    assert (waiting.result().status_code, waiting.result().json()) == (
        503,
        {"error": "the server is stopping"},
    )
    assert "Traceback" not in log
