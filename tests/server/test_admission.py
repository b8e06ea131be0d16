import asyncio
import errno
import logging
import socket
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from samevoice import conversation
from samevoice.errors import SamevoiceError
from samevoice.gallery import StorageError
from samevoice.server import Limits, create_app, limits
from samevoice.server.worker_pool import WorkerPool

CLIP = "carlo/it-test1.opus"
PART = b'--B\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'


@contextmanager
def unfinished_upload(client, framing, body=b"", authorization=None):
    """Send the start of a request, and give the connection."""
    head = (
        f"POST /v1/identify HTTP/1.1\r\nHost: test\r\n"
        f"Content-Type: multipart/form-data; boundary=B\r\n{framing}\r\n"
        f"Authorization: {authorization or client.headers['Authorization']}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as connection:
        connection.sendall(head.encode() + body)
        yield connection


def status(connection):
    return int(connection.recv(4096).split()[1])


def test_everything_under_v1_needs_the_token(client):
    token = client.headers.pop("Authorization").split()[1]
    for given in None, "Bearer", "Bearer wrong", f"Bearer {token}x", f"Basic {token}", "Bearer é".encode():
        for request in (
            "GET speakers",
            "POST speakers",
            "DELETE speakers/June",
            "POST timeline",
            "GET unknown",
        ):
            method, path = request.split()
            answer = client.request(method, f"/v1/{path}", headers={"Authorization": given} if given else {})
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert client.get("/health").json() == {"status": "ok"}
    assert "default-src 'none'" in client.get("/").headers["Content-Security-Policy"]
    assert len(client.get("/v1/speakers", headers={"Authorization": f"bearer {token}"}).json()) == 3


@pytest.mark.parametrize("token", ["", "two words", "pässword"])
def test_a_token_that_cannot_be_sent_is_refused(gallery, token):
    with pytest.raises(SamevoiceError, match="a token is made of"):
        create_app(gallery, token)


def test_token_and_size_are_checked_before_the_body_is_sent(client):
    with unfinished_upload(client, "Content-Length: 1000", authorization="Bearer wrong") as connection:
        assert status(connection) == 401
    with unfinished_upload(client, f"Content-Length: {101 * 2**20}") as connection:
        assert status(connection) == 413


def test_an_upload_of_unstated_size_is_stopped_and_leaves_no_file(serve, gallery, tmp_path, monkeypatch):
    (spool := tmp_path / "spool").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    client = serve(gallery, clips=Limits(megabytes=2, minutes=1, requests=1))
    chunk = PART + bytes(2**21)
    with unfinished_upload(
        client, "Transfer-Encoding: chunked", b"%x\r\n%b\r\n" % (len(chunk), chunk)
    ) as connection:
        assert status(connection) == 413
    assert client.get("/v1/speakers").status_code == 200
    assert list(spool.iterdir()) == []
    assert not [file for file in psutil.Process().open_files() if str(spool) in file.path]


def test_a_stalled_upload_loses_its_place(serve, gallery, monkeypatch):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.1)
    client = serve(gallery, clips=Limits(megabytes=1, minutes=1, requests=1))
    with unfinished_upload(client, "Content-Length: 1000", PART) as connection:
        assert status(connection) == 408
        assert client.get("/v1/speakers").status_code == 200


def test_a_slow_upload_keeps_its_place_only_until_another_needs_it(serve, gallery, monkeypatch):
    client = serve(gallery, clips=Limits(megabytes=1, minutes=1, requests=1))
    monkeypatch.setattr(limits, "LAG_SECONDS", 60)
    with unfinished_upload(client, "Content-Length: 900000", PART + bytes(800_000)) as connection:
        for _ in range(10):
            time.sleep(0.05)
            connection.send(b"x")
        assert client.get("/v1/speakers").status_code == 503
        monkeypatch.setattr(limits, "LAG_SECONDS", 0.25)  # longer than any one pause
        assert client.get("/v1/speakers").status_code == 200
        assert status(connection) == 408


def test_a_full_temporary_folder_is_the_servers_fault(client, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", full)
    answer = client.post("/v1/identify", files={"file": bytes(2**20 + 1)})
    assert answer.status_code == 503
    assert "temporary folder: No space left" in answer.json()["error"]
    assert answer.json()["error"] in caplog.messages


def test_requests_queued_during_an_outage_share_its_error(serve, gallery, upload, monkeypatch):
    attempts, arrived = [], threading.Semaphore(0)

    def frozen(*_, **__):
        attempts.append([arrived.acquire(timeout=10) for _ in range(0 if attempts else 3)])
        raise StorageError("the server has not answered")

    async def run(pool, work):
        asyncio.get_running_loop().call_soon(arrived.release)
        return await queue(pool, work)

    queue = WorkerPool.run
    monkeypatch.setattr(WorkerPool, "run", run)
    monkeypatch.setattr(limits, "OUTAGE_SECONDS", 0)
    client = serve(gallery)
    with monkeypatch.context() as patch, ThreadPoolExecutor(3) as clients:
        patch.setattr(conversation, "timeline", frozen)
        answers = list(clients.map(lambda _: client.post("/v1/timeline", files=upload(CLIP)), range(3)))
    assert [(one.status_code, one.json()) for one in answers] == [
        (503, {"error": "the server has not answered"})
    ] * 3
    assert attempts == [[True] * 3]
    assert client.post("/v1/timeline", files=upload(CLIP)).status_code == 200


def test_clips_and_conversations_have_their_own_duration_limits(serve, gallery, upload):
    client = serve(gallery, clips=Limits(megabytes=1, minutes=0.05, requests=4))
    for route in "identify", "verify", "speakers":
        fields = {} if route == "identify" else {"speaker": "Carlo"}
        answer = client.post(f"/v1/{route}", files=upload(CLIP), data=fields)
        assert answer.json() == {"error": f"{CLIP}: is longer than the limit of 0.05 minutes"}
    assert client.post("/v1/timeline", files=upload(CLIP)).status_code == 200


def test_overload_gets_503_while_other_routes_answer(serve, gallery, upload, monkeypatch):
    started, may_finish = threading.Event(), threading.Event()

    def slow(*_, **__):
        started.set()
        may_finish.wait(60)
        return conversation.Timeline("slow", [])

    monkeypatch.setattr(conversation, "timeline", slow)
    client = serve(gallery, conversations=Limits(megabytes=1, minutes=1, requests=1))
    with ThreadPoolExecutor(1) as other:
        first = other.submit(client.post, "/v1/timeline", files=upload(CLIP))
        assert started.wait(60)
        refused = client.post("/v1/timeline", files=upload(CLIP))
        meanwhile = client.get("/health"), client.post("/v1/identify", files=upload(CLIP))
        assert not first.done()
        may_finish.set()
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert [answer.status_code for answer in (*meanwhile, first.result())] == [200] * 3
    assert client.post("/v1/timeline", files=upload(CLIP)).status_code == 200


def test_logs_hold_no_token_and_no_name(client, upload, caplog):
    token = client.headers["Authorization"].split()[1]
    with caplog.at_level(logging.INFO, "samevoice"):
        client.post("/v1/verify", params={"token": token}, files=upload(CLIP), data={"speaker": "Carlo"})
        client.delete("/v1/speakers/Carlo")
        client.get(f"/v1/{token}")
    lines = [record.getMessage() for record in caplog.records if record.name.startswith("samevoice")]
    assert [line.split()[:3] for line in lines] == [
        ["POST", "verify", "422"],
        ["DELETE", "remove", "204"],
        ["GET", "-", "404"],
    ]
    assert token not in str(lines)
