"""Each test forks a Python of its own, since pytest has threads."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
from awkward import RATE, clip

from samevoice import embed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def run(work, before=""):
    """It returns only once every worker has closed the pipes."""
    script = (
        "import os, signal; from samevoice import parallel, processes\n"
        f"parallel.cores = lambda: 2\ndef work(n): return {work}\n"
        f"with processes.forked(203):\n    for one in parallel.run(work, range(203)): {before} print(one)"
    )
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)


def test_work_comes_back_in_order_from_tasks_in_other_processes():
    done = run("n, parallel.in_task(), __import__('multiprocessing').parent_process() is not None")
    assert done.stdout.splitlines() == [f"({number}, True, True)" for number in range(203)]


def test_a_killed_worker_is_reported():
    assert "a worker process was killed" in run("os.kill(os.getpid(), signal.SIGKILL)").stderr


def test_workers_end_with_a_killed_parent():
    assert run("n", before="os.kill(os.getpid(), signal.SIGKILL);").returncode == -9


def test_the_command_gives_what_the_call_does_on_many_files(tmp_path):
    paths = [tmp_path / f"{number}.wav" for number in range(50)]
    samples = clip("june/fr-test1")
    for number, path in enumerate(paths[1:]):
        soundfile.write(path, samples[number * 800 :][: 2 * RATE], RATE)
    script = "from samevoice import cli, parallel; parallel.cores = lambda: 2; cli.main()"
    arguments = ["embed", "--model", "builtin", "--output", tmp_path / "x.npz", *paths]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 1 and "0.wav: no such file" in done.stderr
    with np.load(tmp_path / "x.npz") as stored:
        np.testing.assert_equal(dict(stored), embed(paths, "builtin").arrays)
