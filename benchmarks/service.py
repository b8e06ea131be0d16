"""The service beside the Python API, and under many clients at once. It starts its own server on loopback.

    python benchmarks/service.py corpora/zh-en              # throughput, and the time of each route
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
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from samevoice import conversation, parallel
from samevoice.corpus.manifests import read_manifest
from samevoice.gallery import Entry, Gallery

TOKEN, BOUNDARY = secrets.token_hex(), secrets.token_hex()
CLIENTS, ROUNDS, FILES = 32, 5, 80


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
        body += (
            part % (b"file", b'; filename="clip"') + path.read_bytes() + f"\r\n--{BOUNDARY}--\r\n".encode()
        )
    headers = {
        "Authorization": f"Bearer {TOKEN}",
        "Content-Type": f"multipart/form-data; boundary={BOUNDARY}",
    }
    connection.request(method, f"/v1/{route}", body, headers)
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


def routes(gallery, port, test):
    path, speaker = test.path, test.speaker
    with connect(port) as connection:
        pairs = {
            "list": (gallery.speakers, ("GET", "speakers"), {}),
            "verify": (lambda: gallery.verify(speaker, path), ("POST", "verify", path), {"speaker": speaker}),
            "timeline": (lambda: conversation.timeline(gallery, path), ("POST", "timeline", path), {}),
            "enrol": (
                lambda: gallery.enroll("a", path, force=True),
                ("POST", "speakers", path),
                {"speaker": "b", "force": "true"},
            ),
            "remove": (lambda: gallery.remove("a"), ("DELETE", "speakers/b"), {}),
        }
        seconds = {name: [] for name in pairs}
        for _ in range(ROUNDS):
            for name, (python, request, fields) in pairs.items():
                over_http = partial(answered, connection, *request, **fields)
                seconds[name].append((timed(python)[0], timed(over_http)[0]))
    print("\n| one request, ms | Python | HTTP |\n|---|---|---|")
    for name, times in seconds.items():
        python, http = (1000 * statistics.median(column) for column in zip(*times, strict=True))
        print(f"| {name} | {python:.1f} | {http:.1f} |")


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
    parser.add_argument("--soak", type=float, metavar="SECONDS")
    arguments = parser.parse_args()
    recordings = read_manifest(arguments.corpus / "manifest.csv")
    tests = [one for one in recordings if one.role == "test"]
    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery(arguments.gallery or Path(folder, "gallery.db"), arguments.model) as gallery,
    ):
        if gallery.exists():
            sys.exit(f"{gallery.location} already holds a gallery")
        first = {one.speaker: one for one in reversed(recordings) if one.role == "enrol"}
        gallery.enroll_many(Entry(one.speaker, one.path, one.language) for one in first.values())
        with served(gallery) as (port, server):
            if arguments.soak:
                soak(gallery, port, server, tests, arguments.soak)
            throughput(gallery, port, [one.path for one in random.Random(0).sample(tests, arguments.files)])
            routes(gallery, port, tests[0])


if __name__ == "__main__":
    main()
