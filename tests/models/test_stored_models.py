"""Models saved by released versions open whole. Never remake these fixtures: add new ones beside them."""

import json
from pathlib import Path

import pytest

from recipes.stored_models import trial_scores
from samevoice import load_model
from samevoice.systems import SYSTEMS

FOLDER = Path(__file__).parent / "stored"
STORED = sorted(FOLDER.glob("*/*"))


def test_every_system_has_a_stored_model():
    assert {json.loads((folder / "model.json").read_text())["system"] for folder in STORED} == set(SYSTEMS)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_stored_model_scores_as_it_did(folder, request):
    """If a change is meant, raise the system's `revision`, and add its new scores to trial.json."""
    if folder.name == "embedding":
        request.getfixturevalue("with_campplus")
    if folder.name == "lid-norm-whisper":
        request.getfixturevalue("with_whisper")
    model, trial = load_model(folder, precision="float32"), json.loads((folder / "trial.json").read_text())
    revisions = [one.revision for one in model.system.subsystems()]
    key = "scores" if set(revisions) == {1} else f"scores at {revisions}"
    assert trial_scores(model) == pytest.approx(trial[key], abs=0.003)


@pytest.mark.parametrize("name", ["fusion", "lid-norm", "pr-norm"])
def test_the_settings_of_a_stored_model_stay_as_galleries_know_them(name):
    folder = FOLDER / "format-1" / name
    assert load_model(folder).system.state()[0] == json.loads((folder / "model.json").read_text())["settings"]


def test_a_revision_of_any_part_changes_the_fingerprint(monkeypatch):
    before = load_model(FOLDER / "format-1/gmm-ubm+ivector")
    fingerprint = before.fingerprint
    monkeypatch.setattr(type(before.system.parts[1]), "revision", 2)
    after = load_model(FOLDER / "format-1/gmm-ubm+ivector")
    assert after.fingerprint != fingerprint
    assert after.has_parameters_of(fingerprint)
