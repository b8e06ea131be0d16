import json
import shutil

import numpy as np
import pytest

from samevoice import load_model
from samevoice.errors import ModelError
from samevoice.files import PARAMETERS
from samevoice.models.store import save_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(PARAMETERS / "builtin", tmp_path / "model")


def test_a_saved_model_scores_as_it_did(examples, tmp_path):
    def score(model):
        one, other = (model.represent(examples / f"carlo/it-test{number}.opus") for number in (1, 2))
        return model.score([one], model.batch([model.voiceprint([(other, "it")])]))

    original = load_model("builtin")
    save_model(original, tmp_path / "copy")
    copy = load_model(tmp_path / "copy")
    assert copy.fingerprint == original.fingerprint
    assert score(copy) == score(original)


def test_saving_never_overwrites(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(ModelError, match="already exists"):
        save_model(load_model("builtin"), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_newer_model_is_refused(folder):
    description = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(description | {"format": 99}))
    with pytest.raises(ModelError, match="newer samevoice"):
        load_model(folder)


@pytest.mark.parametrize("name", ["model.json", "arrays.npz"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "empty"])
def test_a_damaged_model_is_refused_and_left_alone(folder, name, damage):
    data = (folder / name).read_bytes()
    half = len(data) // 2
    damaged = {"cut": data[:half], "flipped": data[:half] + b"\xff" * 9 + data[half + 9 :], "empty": b""}[
        damage
    ]
    (folder / name).write_bytes(damaged)
    with pytest.raises(ModelError, match="model: the model is damaged"):
        load_model(folder)
    assert (folder / name).read_bytes() == damaged


def test_loading_runs_no_code(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.savez(folder / "arrays.npz", trap=np.array([Trap()]))
    with pytest.raises(ModelError, match="damaged"):
        load_model(folder)
    assert not (tmp_path / "sprung").exists()


def test_what_is_not_a_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="campluss: no such model"):
        load_model("campluss")
    with pytest.raises(ModelError, match=r"has no model\.json"):
        load_model(tmp_path)
