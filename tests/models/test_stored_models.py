"""Models saved by released versions open whole. Never remake these fixtures: add new ones beside them."""

import json
from pathlib import Path

import pytest

from samevoice import load_model
from samevoice.systems import SYSTEMS

STORED = sorted((Path(__file__).parent / "stored").glob("*/*"))


def test_every_system_has_a_stored_model():
    assert {json.loads((folder / "model.json").read_text())["system"] for folder in STORED} == set(SYSTEMS)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_stored_model_scores_as_it_did(folder, examples, request):
    if folder.name == "embedding":
        request.getfixturevalue("with_campplus")
    model, trial = load_model(folder, precision="float32"), json.loads((folder / "trial.json").read_text())
    heard = [model.represent(examples / name, enrolling=True) for name in trial["enrol"]]
    roster = model.roster([model.voiceprint([(one, None)]) for one in heard])
    scores = model.score([model.represent(examples / trial["test"])], roster)[0]
    assert scores.tolist() == pytest.approx(trial["scores"], abs=0.03)
