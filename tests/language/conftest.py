import shutil

import pytest


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    """Where `toy_languages` keeps its recordings: one place, so that its work is done once."""
    return tmp_path_factory.getbasetemp()


@pytest.fixture
def espeak():
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
