import hashlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from samevoice.cli import models
from samevoice.encoders.campplus.store import StoredGraph
from samevoice.encoders.pretrained import PRETRAINED, Download

CONTENT = np.random.default_rng(0).bytes(600_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()
BODIES = {"/good": CONTENT, "/cut": CONTENT[:1000], "/other": CONTENT[::-1], "/long": CONTENT * 3}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(200 if self.path in BODIES else 302 if self.path == "/moved" else 404)
        self.send_header("Location", "/good")
        self.end_headers()
        self.wfile.write(BODIES.get(self.path, b""))

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """A local server, and a small file, in place of the makers'."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # clients hang up on purpose
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SAMEVOICE_MODELS", str(tmp_path / "models"))
        download = Download(f"{server.url}/good", len(CONTENT), SHA256)
        monkeypatch.setitem(PRETRAINED, "campplus", PRETRAINED["campplus"]._replace(download=download))
        monkeypatch.setattr(StoredGraph, "_build", lambda _: b"graph")
        yield server
        server.shutdown()


def installed(samevoice):
    rows = map(json.loads, samevoice("models", "list", "--json").out.splitlines())
    return {row["model"] for row in rows if row["installed"]}


def test_pull_installs_once(samevoice, hub, tmp_path):
    assert installed(samevoice) == {"builtin"}
    assert samevoice("models", "pull", "campplus", "--url", f"{hub.url}/moved").status == 0
    assert PRETRAINED["campplus"].download.path.read_bytes() == CONTENT
    assert installed(samevoice) == {"builtin", "campplus"}
    assert len(list(tmp_path.rglob("*.graph"))) == 2
    assert samevoice("models", "pull", "campplus").status == 0
    assert hub.asked == ["/moved", "/good"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [("cut", "1,000 of 600,000"), ("other", "wrong hash"), ("long", "wrong hash"), ("gone", "Not Found")],
)
def test_a_bad_download_installs_nothing(samevoice, hub, tmp_path, path, cause):
    printed = samevoice("models", "pull", "campplus", "--url", f"{hub.url}/{path}")
    assert printed.status == 1 and cause in printed.err and hub.url in printed.err
    assert not list(tmp_path.rglob("*"))


def test_pull_replaces_a_damaged_copy(samevoice, tmp_path):
    (tmp_path / "models").mkdir()
    PRETRAINED["campplus"].download.path.write_bytes(CONTENT[:-1])
    assert samevoice("models", "pull", "campplus").status == 0
    assert PRETRAINED["campplus"].download.path.read_bytes() == CONTENT


def test_a_file_placed_by_hand_counts(hub, tmp_path, capsys):
    (tmp_path / "models").mkdir()
    PRETRAINED["campplus"].download.path.write_bytes(CONTENT)
    assert (models.choose_model(None), models.choose_model("builtin")) == ("campplus", "builtin")
    assert not hub.asked and not capsys.readouterr().err


def test_a_script_gets_builtin_and_one_line(hub, capsys):
    assert models.choose_model(None) == "builtin"
    out, err = capsys.readouterr()
    assert not out and not hub.asked
    assert err.count("\n") == 1 and "samevoice models pull campplus" in err


@pytest.mark.parametrize(("agrees", "chosen"), [(True, "campplus"), (False, "builtin")])
def test_a_terminal_is_offered_the_download(monkeypatch, agrees, chosen):
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    monkeypatch.setattr(models, "confirm", lambda *_, **__: agrees)
    assert models.choose_model(None) == chosen
    assert PRETRAINED["campplus"].installed == agrees


# Each child kills itself at its nth call or return. Most points lie near the end, where the file is written.
KILLS = """
import hashlib, itertools, os, random, signal, sys
from pathlib import Path
from samevoice.models.download import fetch

url, folder, size, sha256 = sys.argv[1:]

def pull(name, fatal):
    events = itertools.count()
    sys.setprofile(lambda *_: next(events) == fatal and os.kill(os.getpid(), signal.SIGKILL))
    fetch(url, Path(folder, name, "model"), int(size), sha256)
    sys.setprofile(None)
    return next(events)

pull("warm", None)
total, rng = pull("counted", None), random.Random(0)
for number, fatal in enumerate(rng.sample(range(total), 15) + rng.sample(range(total - 250, total), 35)):
    if not os.fork():
        pull(f"killed{number}", fatal)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_kill_leaves_the_whole_file_or_none(hub, tmp_path, samevoice, monkeypatch):
    command = [sys.executable, "-c", KILLS, f"{hub.url}/good", tmp_path, str(len(CONTENT)), SHA256]
    statuses = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert statuses.count("-9") >= 45
    survivors = list(tmp_path.glob("killed*/model"))
    assert 0 < len(survivors) < 50
    assert all(path.read_bytes() == CONTENT for path in survivors)
    interrupted = next(tmp_path.glob("killed*/.partial-*")).parent
    monkeypatch.setenv("SAMEVOICE_MODELS", str(interrupted))
    assert samevoice("models", "pull", "campplus").status == 0
