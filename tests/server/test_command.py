import os
import signal
import socket
import subprocess
import sys

import httpx

from samevoice.server import running


def test_serve_prints_a_token_serves_and_stops(tmp_path, upload):
    command = [
        sys.executable,
        "-m",
        "samevoice",
        "serve",
        tmp_path / "new.db",
        "--port",
        "0",
        "--max-megabytes",
        "1",
    ]
    environment = os.environ | {"SAMEVOICE_TOKEN": "", "SAMEVOICE_TOKENS": "kiosk:identify,enrol\nmonitor:"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address, token = server.stdout.readline().split()[1].split("/#token=")
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                assert client.get("/v1/speakers").status_code == 401
                client.headers["Authorization"] = f"Bearer {token}"
                assert client.post(
                    "/v1/speakers", files=upload("june/fr-test1.opus"), data={"speaker": "June"}
                ).is_success
                assert client.post("/v1/identify", files={"file": bytes(2**20)}).status_code == 413
                client.headers["Authorization"] = "Bearer kiosk"
                assert client.get("/v1/token").json() == {"scopes": ["enrol", "identify"]}
        finally:
            server.send_signal(signal.SIGINT)
        log = server.communicate(timeout=60)[1]
    assert (tmp_path / "new.db").exists()
    assert "POST enroll 200" in log
    assert token not in log
    assert "Traceback" not in log


def test_a_taken_port_and_a_damaged_gallery_are_errors(samevoice, gallery, tmp_path):
    with running.listen("127.0.0.1", 0) as ours:
        printed = samevoice("serve", gallery.location, "--port", ours.getsockname()[1])
    assert (printed.status, "cannot listen on 127.0.0.1" in printed.err) == (1, True)
    (tmp_path / "notes.txt").write_text("not a gallery" * 100)
    printed = samevoice("serve", tmp_path / "notes.txt", "--port", 0)
    assert (printed.status, "notes.txt" in printed.err, printed.out) == (1, True, "")


def test_answers_are_not_held_back_by_nagles_algorithm():
    with (
        running.listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
