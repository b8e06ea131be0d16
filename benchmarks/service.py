"""The service beside the Python API, and under many clients at once. It starts its own server on loopback.

    python benchmarks/service.py corpora/zh-en              # throughput
    python benchmarks/service.py corpora/zh-en --routes     # each route, on a small and a large input
    python benchmarks/service.py corpora/zh-en --soak 120   # 32 clients enrolling and identifying

The clients run on the server's own cores, so their work counts against HTTP.
"""

import argparse
import json
import os
import random
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import numpy as np
import psutil
import soundfile
import synthetic_gallery
from timing import print_table
from websockets.sync.client import connect as connect_socket

from samevoice import decode, parallel
from samevoice.audio import RATE
from samevoice.corpus.manifests import read_manifest
from samevoice.gallery import Entry, Gallery

TOKEN, BOUNDARY = secrets.token_hex(), secrets.token_hex()
CLIENTS, ROUNDS, FILES = 32, 5, 80
CLIPS = {"small": 1, "large": 24}  # of 5 s, joined


@contextmanager
def served(gallery):
    """Yield the port and the process of a server."""
    command = [sys.executable, "-m", "samevoice", "serve", gallery.location, "--port", "0"]
    environment = os.environ | {"SAMEVOICE_TOKEN": TOKEN}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            yield urlsplit(server.stdout.readline().split()[1]).port, psutil.Process(server.pid)
        finally:
            server.kill()


def connect(port):
    return closing(HTTPConnection("127.0.0.1", port, timeout=300))


def call(connection, method, route, path=None, **fields):
    part = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n'.encode()
    body = b"".join(part % (name.encode(), b"") + f"{value}\r\n".encode() for name, value in fields.items())
    if path:
        body += part % (b"file", b'; filename="clip"') + path.read_bytes() + b"\r\n"
    body += f"--{BOUNDARY}--\r\n".encode() if body else b""
    headers = {
        "Authorization": f"Bearer {TOKEN}",
        "Content-Type": f"multipart/form-data; boundary={BOUNDARY}",
    }
    connection.request(method, urljoin("/v1/", route), body, headers)
    response = connection.getresponse()
    return response.status, response.read()


def answered(*request, **fields):
    status, body = call(*request, **fields)
    assert status in (200, 204), body
    return json.loads(body or "null")


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def throughput(gallery, port, paths):
    def client(share):
        with connect(port) as connection:
            return [answered(connection, "POST", "identify", path)["speaker"] for path in share]

    def over_http(clients):
        with ThreadPoolExecutor(clients) as pool:
            shares = pool.map(client, [paths[first::clients] for first in range(clients)])
            return Counter(speaker for share in shares for speaker in share)

    many = 4 * parallel.cores()
    ways = {
        ("one at a time", "python"): lambda: Counter(gallery.identify(path).speaker for path in paths),
        ("one at a time", "http"): lambda: over_http(1),
        ("all cores", "python"): lambda: Counter(one.speaker for one in gallery.identify_many(paths)),
        ("all cores", "http"): lambda: over_http(many),
    }
    runs = [{way: timed(work) for way, work in ways.items()} for _ in range(ROUNDS)]
    assert all(names == runs[0]["all cores", "python"][1] for run in runs for _, names in run.values())
    print(f"| identifications a second (median of {ROUNDS}) | Python | HTTP | ratio |\n|---|---|---|---|")
    for load, label in ("one at a time", "one at a time"), ("all cores", f"`identify_many`; {many} clients"):
        python, http = (
            len(paths) / statistics.median(run[load, way][0] for run in runs) for way in ("python", "http")
        )
        print(f"| {label} | {python:.1f} | {http:.1f} | {http / python:.2f} |")


def requests(port, one_voice, several, turn):
    """Each route's name, and a request to it. Each `turn` changes other speakers."""

    def ask(*request, **fields):
        with connect(port) as connection:
            status, body = call(connection, *request, **fields)
        assert status in (200, 204), body
        return body

    def live():
        samples = soundfile.read(several, dtype="<i2")[0]
        headers = {"Authorization": f"Bearer {TOKEN}"}
        with connect_socket(
            f"ws://127.0.0.1:{port}/v1/live", additional_headers=headers, max_queue=None, proxy=None
        ) as socket:
            for chunk in np.array_split(samples, len(samples) * 10 // RATE):
                socket.send(chunk.tobytes())
            socket.send("end")
            assert all("error" not in json.loads(event) for event in socket)

    def timeline():
        timelines.append(ask("POST", "timeline", several).decode())

    def stranger():
        fields = {"timeline": timelines[-1], "label": "Stranger 1", "speaker": "stranger"}
        ask("POST", "strangers", several, **fields)

    timelines, (a, b, c) = [], (f"synthetic {3 * turn + number}" for number in range(3))
    for route in (
        "/ready",
        "/metrics",
        "token",
        "speakers",
        "recordings",
        "recordings/90/audio",
        "check",
        "export",
    ):
        yield f"GET {route.replace('90', 'ID')}", partial(ask, "GET", route)
    yield "POST speech", partial(ask, "POST", "speech", several)
    yield "POST identify", partial(ask, "POST", "identify", one_voice)
    yield "POST verify", partial(ask, "POST", "verify", one_voice, speaker=a)
    yield "POST timeline", timeline
    yield "WebSocket live", live
    yield "POST strangers", stranger
    yield "POST speakers", partial(ask, "POST", "speakers", one_voice, speaker="new", force="true")
    yield "PATCH recordings/ID", partial(ask, "PATCH", f"recordings/{89 - turn}", language="fr")
    yield "POST rename", partial(ask, "POST", "rename", speaker=a, name=a.upper())
    yield "POST merge", partial(ask, "POST", "merge", speaker=b, other=c)
    yield "DELETE recordings/ID", partial(ask, "DELETE", f"recordings/{80 - 3 * turn}")
    for name in "new", "stranger":
        yield "DELETE speakers/NAME", partial(ask, "DELETE", f"speakers/{name}")


def routes(tests, model, folder):
    """The quicker of two turns, since the first also opens the networks."""
    columns, milliseconds = ["ms"], {}
    own = [one for one in tests if one.speaker == tests[0].speaker]
    for size, clips in CLIPS.items():
        files = {
            folder / f"{size}-one.wav": islice(cycle(own), clips),
            folder / f"{size}.wav": tests[::4][:clips],
        }
        for path, recordings in files.items():
            samples = np.concatenate([block for one in recordings for block in decode(one.audio)])
            soundfile.write(path, samples, RATE)
        speakers, location = synthetic_gallery.SPEAKERS[size], folder / f"{size}.db"
        synthetic_gallery.fill(location, model, speakers, recordings=3)
        columns.append(f"{len(samples) / RATE:.0f} s, {speakers:,} speakers")
        with served(Gallery(location)) as (port, _):
            for turn in range(2):
                for name, request in requests(port, *files, turn):
                    times = milliseconds.setdefault(name, {})
                    times[size] = min(times.get(size, np.inf), 1000 * timed(request)[0])
    print_table(
        columns, [[name, *(f"{one:,.0f}" for one in times.values())] for name, times in milliseconds.items()]
    )


def soak(gallery, port, server, tests, seconds):
    """Clients share the names that they enrol under, so that they also add to one speaker at once."""
    began = time.monotonic()

    def client(seed):
        rng, log = random.Random(seed), []
        with connect(port) as connection:
            while (elapsed := time.monotonic() - began) < seconds:
                test = rng.choice(tests)
                name = f"{test.speaker} #{int(elapsed / 10)}" if rng.random() < 0.3 else None
                request = ("speakers", {"speaker": name, "force": "true"}) if name else ("identify", {})
                status, _ = call(connection, "POST", request[0], test.path, **request[1])
                log.append((status, name, test.path, time.monotonic() - began - elapsed))
        return log

    with ThreadPoolExecutor(CLIENTS) as pool:
        log = [line for lines in pool.map(client, range(CLIENTS)) for line in lines]
    megabytes = server.memory_info().rss / 2**20
    server.kill()  # what was acknowledged must be on disk already
    acknowledged = Counter(name for name, _ in {line[1:3] for line in log if line[0] == 200 and line[1]})
    stored = Counter({speaker.name: speaker.recordings for speaker in gallery.speakers()})
    statuses, lost = Counter(line[0] for line in log), (acknowledged - stored).total()
    slow = statistics.quantiles((line[3] for line in log), n=100)[-1]
    print("| clients | seconds | statuses | recordings enrolled | lost | 99th percentile, s | server, MB |")
    print("|---|---|---|---|---|---|---|")
    print(
        f"| {CLIENTS} | {seconds:g} | {dict(statuses)} | {acknowledged.total()} | {lost} "
        f"| {slow:.2f} | {megabytes:.0f} |"
    )
    sys.exit(1 if lost or 500 in statuses else 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--gallery", help="an empty PostgreSQL database to use in place of a file")
    parser.add_argument("--files", type=int, default=FILES)
    parser.add_argument("--routes", action="store_true")
    parser.add_argument("--soak", type=float, metavar="SECONDS")
    arguments = parser.parse_args()
    recordings = read_manifest(arguments.corpus / "manifest.csv")
    tests = [one for one in recordings if one.role == "test"]
    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery(arguments.gallery or Path(folder, "gallery.db"), arguments.model) as gallery,
    ):
        if arguments.routes:
            return routes(tests, arguments.model, Path(folder))
        if gallery.exists():
            sys.exit(f"{gallery.location} already holds a gallery")
        first = {one.speaker: one for one in reversed(recordings) if one.role == "enrol"}
        gallery.enroll_many(Entry(one.speaker, one.path, one.language) for one in first.values())
        with served(gallery) as (port, server):
            if arguments.soak:
                soak(gallery, port, server, tests, arguments.soak)
            throughput(gallery, port, [one.path for one in random.Random(0).sample(tests, arguments.files)])
    return None


if __name__ == "__main__":
    main()
