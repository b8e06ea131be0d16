import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import samevoice
from samevoice import no_cache
from samevoice.cache import digest, remember

EVALUATE = """
import sys, samevoice
protocol = samevoice.Protocol(enrol_seconds=8, resamples=1)
options = samevoice.Options(components=2)
found = samevoice.evaluate(sys.argv[1], ["gmm-ubm"], options=options, protocol=protocol)
print(found.summaries["gmm-ubm"]["eer"].value)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEVOICE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def counter(size=1):
    calls = itertools.count()
    return lambda key="key": remember("test", key, lambda: {"call": np.full(size, next(calls))})["call"][0]


def printed(*arguments, path):
    environment = os.environ | {"PYTHONPATH": str(path), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True).strip()


def test_it_computes_once_and_again_after_damage(folder):
    ask = counter()
    assert (ask(), ask()) == (0, 0)
    next(folder.rglob("*.npz")).write_bytes(b"PK\3\4 cut short")
    assert ask() == 1
    assert digest(b"ab", b"c") != digest(b"a", b"bc")


def test_a_change_to_a_scorer_changes_what_evaluate_prints(examples, tmp_path):
    source = shutil.copytree(Path(samevoice.__file__).parent, tmp_path / "src/samevoice")
    before = float(printed("-c", EVALUATE, examples / "manifest.csv", path=source.parent))
    # One voiceprint alone scores as it did, so no sample of the output could reveal this change.
    with (source / "systems/gmm_ubm.py").open("a") as file:
        file.write("\n_score = GmmUbm.score\nGmmUbm.score = lambda *given: _score(*given)[:, ::-1]\n")
    assert float(printed("-c", EVALUATE, examples / "manifest.csv", path=source.parent)) > before + 10


def test_a_change_in_a_users_own_imports_is_seen_and_an_unrelated_one_is_not(tmp_path):
    (tmp_path / "helper.py").write_text("VALUE = 1")
    (tmp_path / "unrelated.py").write_text("")
    (script := tmp_path / "mine.py").write_text(
        "import os\nimport helper\nfrom samevoice.cache import remember\n"
        "print(remember('test', 'key', lambda: {'it': [helper.VALUE, os.getpid()]})['it'][1])"
    )
    first = printed(script, path=os.environ.get("PYTHONPATH", ""))
    (tmp_path / "unrelated.py").write_text("VALUE = 2")
    assert printed(script, path=os.environ.get("PYTHONPATH", "")) == first
    (tmp_path / "helper.py").write_text("VALUE = 2")
    assert printed(script, path=os.environ.get("PYTHONPATH", "")) != first


def test_no_cache_reads_nothing_and_leaves_nothing(folder, samevoice, examples, tmp_path):
    ask = counter()
    assert ask() == 0
    with no_cache():
        assert ask() == 1
    train = "train", "gmm-ubm", "--components", 2, "--manifest", examples, "--output", tmp_path / "model"
    assert samevoice(*train, "--no-cache").status == 0
    assert (ask(), len(list(folder.rglob("*.npz")))) == (0, 1)


def test_the_least_recently_used_entries_make_room(folder, monkeypatch):
    monkeypatch.setenv("SAMEVOICE_CACHE_GB", "0.001")
    folder.mkdir()
    (folder / "test").mkdir()
    (mine := folder / "test/mine.npz").write_bytes(bytes(10**6))
    ask = counter(size=12_500)
    for number in range(25):
        for path in folder.rglob("*.npz"):  # as if a second had passed
            os.utime(path, (0, path.stat().st_mtime - 1))
        assert (ask("favourite"), ask(str(number))) == (0, number + 1)
    assert 0.8e6 < sum(path.stat().st_size for path in folder.rglob("*.npz") if path != mine) <= 1e6
    assert mine.exists()
    assert (ask("24"), ask("0")) == (25, 26)
