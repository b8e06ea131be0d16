"""Fixtures for all tests. Each run has its own cache, and never sees the models of whoever runs it."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from samevoice.cli import main
from samevoice.files import models_folder
from samevoice.language.whisper import release

ROOT = Path(__file__).parent.parent
CHECKPOINT = models_folder() / "campplus_cn_en_common.pt"
WHISPER = models_folder() / "whisper-tiny.safetensors"


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAMEVOICE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SAMEVOICE_MODELS", str(tmp_path_factory.mktemp("no-models")))
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        yield


@pytest.fixture(scope="session")
def examples():
    """The folder of real speech that comes with the repository."""
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared():
    """The development corpora and reference embeddings, which are not part of the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "corpora").is_dir():
        pytest.skip("the development corpora are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def campplus_folder(tmp_path_factory):
    if not CHECKPOINT.exists():
        pytest.skip("campplus is not installed")
    folder = tmp_path_factory.mktemp("models")
    shutil.copy(CHECKPOINT, folder)
    return folder


@pytest.fixture
def with_campplus(campplus_folder, monkeypatch):
    """Make campplus count as installed."""
    monkeypatch.setenv("SAMEVOICE_MODELS", str(campplus_folder))


@pytest.fixture
def with_whisper(monkeypatch):
    """Make `languages` count as installed, beside whatever else is."""
    if not WHISPER.exists():
        pytest.skip("languages is not installed")
    monkeypatch.setattr(type(release.DOWNLOAD), "path", WHISPER)


@pytest.fixture(params=["campplus", "builtin"])
def model(request):
    """Each ready model in turn."""
    if request.param == "campplus":
        request.getfixturevalue("with_campplus")
    return request.param


@dataclass
class Printed:
    status: int
    out: str
    err: str


@pytest.fixture
def samevoice(capsys):
    """Run the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Printed(stopped.value.code or 0, *capsys.readouterr())

    return run
