"""Real worker processes on loopback, with no dashboard."""

import os
import socket
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from samevoice import cluster, parallel
from samevoice.audio import read_speech
from samevoice.errors import AudioError, SamevoiceError

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
tasks = pytest.importorskip("cluster_tasks")

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
}


@pytest.fixture(scope="module")
def workers(own_folders):
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOOPBACK) as local:
        yield local


@pytest.fixture
def address(workers):
    workers.wait_for_workers(2)
    return workers.scheduler_address


def on_cluster(address, function, items):
    with cluster.connected(address):
        return list(parallel.run(function, items))


def test_without_an_address_work_stays_in_this_process(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert set(on_cluster(None, lambda _: os.getpid(), range(4))) == {os.getpid()}


def test_results_come_in_order_from_every_worker(address):
    results = on_cluster(address, partial(tasks.look_up, np.arange(10**6) * 2), range(40))
    assert [value for value, _, _ in results] == list(range(0, 80, 2))
    assert len({process for _, process, _ in results} - {os.getpid()}) == 2
    # One copy of the table in each worker served all its tasks.
    assert sorted(uses for _, _, uses in results).count(1) == 2


def test_relative_paths_mean_what_they_mean_here(address, tmp_path, monkeypatch):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "same-name").write_text(folder)
        monkeypatch.chdir(tmp_path / folder)
        assert on_cluster(address, Path.read_text, [Path("same-name")] * 3) == [folder] * 3


def test_tasks_from_two_folders_take_turns(tmp_path):
    lender, before, seen = cluster._WorkingFolder(), Path.cwd(), []
    (tmp_path / "other").mkdir()

    def other_task():
        with lender.at(tmp_path / "other"):
            seen.append(Path.cwd())

    with lender.at(tmp_path):
        (other := threading.Thread(target=other_task)).start()
        other.join(0.1)
        seen.append(Path.cwd())
    other.join()
    assert seen == [tmp_path, tmp_path / "other"]
    assert Path.cwd() == before
    with pytest.raises(SamevoiceError, match="a worker cannot see"), lender.at(tmp_path / "absent"):
        pass


def test_an_error_on_a_worker_keeps_its_kind_and_words(address, tmp_path):
    with pytest.raises(AudioError, match=r"absent\.wav: no such file"):
        on_cluster(address, read_speech, [tmp_path / "absent.wav"] * 2)


def test_no_scheduler_is_a_clear_error():
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(SamevoiceError, match="no Dask scheduler answers"):
            on_cluster(f"tcp://127.0.0.1:{ours.getsockname()[1]}", abs, [1, 2])


def test_no_workers_is_a_clear_error():
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty,
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        pytest.raises(SamevoiceError, match="has no workers"),
    ):
        on_cluster(empty.scheduler_address, abs, [1, 2])


def test_a_scheduler_that_stops_is_a_clear_error():
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", silence_logs=50, **LOOPBACK
    ) as local:

        def items():
            yield from [0.01, 0.01]
            local.close()
            yield from [0.01, 0.01]

        with (
            dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
            pytest.raises(SamevoiceError, match="scheduler stopped"),
        ):
            on_cluster(local.scheduler_address, time.sleep, items())


@pytest.fixture
def both_ways(samevoice, address, tmp_path, monkeypatch, examples):
    """Run a command here, then on the cluster. Each has a fresh cache, and its own path in place of OUT."""
    monkeypatch.chdir(examples)

    @contextmanager
    def witnessed(fatal):
        (seen := tmp_path / "seen").mkdir()
        with distributed.Client(address, set_as_default=False) as client:
            client.register_plugin(tasks.Witness(seen, fatal))
            yield
            client.unregister_worker_plugin("witness")
        assert len(list(seen.glob("*call*"))) >= 2, "the cluster was not used"
        assert (seen / "killed").exists() == fatal

    def run_in(place, command, *more):
        monkeypatch.setenv("SAMEVOICE_CACHE", str(tmp_path / place / "cache"))
        (tmp_path / place).mkdir()
        printed = samevoice(
            *(word.replace("OUT", str(tmp_path / place / "out")) for word in command.split()), *more
        )
        assert printed.status == 0, printed.err
        return printed.out

    def run(command, fatal=False):
        here = run_in("here", command)
        with witnessed(fatal):
            return here, run_in("there", command, "--scheduler", address)

    return run


def assert_same_arrays(folder, name):
    with np.load(folder / "here" / name) as here, np.load(folder / "there" / name) as there:
        assert list(here) == list(there) != []
        for key in here:
            np.testing.assert_array_equal(here[key], there[key], key)


def test_embed_gives_the_same_vectors(both_ways, tmp_path, examples):
    files = " ".join(str(path.relative_to(examples)) for path in sorted(examples.glob("*/*test*.opus")))
    both_ways(f"embed {files} --model builtin --output OUT.npz")
    assert_same_arrays(tmp_path, "out.npz")


def test_train_gives_the_same_model(both_ways, tmp_path):
    both_ways("train gmm-ubm --manifest manifest.csv --components 8 --output OUT")
    assert_same_arrays(tmp_path, "out/arrays.npz")


def test_evaluate_gives_the_same_figures(both_ways):
    here, there = both_ways("evaluate manifest.csv --model builtin --split first --resamples 20 --json")
    assert here == there
    assert '"accuracy"' in here


def test_enrolment_is_the_same_though_a_worker_is_killed(both_ways, samevoice, tmp_path):
    here, there = both_ways("enroll OUT --manifest enrol.csv --model builtin --json", fatal=True)
    assert here == there
    assert here.count('"added": true') == 12
    here, there = (
        samevoice("identify", tmp_path / place / "out", "allison/es-test1.opus", "--json").out
        for place in ("here", "there")
    )
    assert here == there
    assert "Allison Smith" in here
