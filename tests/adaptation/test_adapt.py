"""Adaptation, on synthetic recordings whose embeddings have planted speakers and a planted language shift."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from samevoice import adapt, load_model, read_manifest
from samevoice.adaptation import fitting
from samevoice.adaptation.clustering import with_speakers
from samevoice.audio import Speech
from samevoice.corpus.recording import Recording
from samevoice.encoders.base import Encoding
from samevoice.encoders.pretrained import open_encoder
from samevoice.errors import ModelError
from samevoice.models import development
from samevoice.models.model import Model
from samevoice.systems import neural
from samevoice.systems.neural import NeuralSystem

SIZE = 40


@dataclass(frozen=True)
class Planted(Recording):
    """Its sound repeats its embedding, so that any part of it gives the same one."""

    vector: tuple = ()

    def speech(self):
        return Speech(np.resize(np.array(self.vector) * 1000, 48000).astype(np.int16), np.ones(300, bool), 3)


class Reader:
    reference = identity = "reader"

    def encode(self, samples, track=False):
        return Encoding(samples[:SIZE], np.zeros(0))


def corpus(speakers, shift):
    rng = np.random.default_rng(0)
    languages = {language: shift * rng.normal(size=SIZE) for language in ("en", "es")}
    return [
        Planted(
            Path("planted"), f"s{number}", language, vector=tuple(voice + offset + rng.normal(size=SIZE) / 3)
        )
        for number, voice in enumerate(rng.normal(size=(speakers, SIZE)))
        for language, offset in languages.items()
        for _ in range(3)
    ]


@pytest.fixture
def plain(monkeypatch):
    # A real channel would scramble the planted embedding.
    monkeypatch.setattr(development, "degrade", lambda speech, *_: speech)
    monkeypatch.setattr(NeuralSystem, "represent_enrolment", NeuralSystem.represent)
    return Model("plain", NeuralSystem(Reader()), None)


def test_a_language_gap_closes_and_scores_become_ratios(plain):
    result = adapt(corpus(45, shift=1.2), plain)
    assert result.before.cllr is None
    assert result.before.hard_eer > 30
    assert result.after.hard_eer < 3
    assert result.after.cllr < 0.2
    assert result.model.identifier.classes.tolist() == ["en", "es"]


def test_speakers_are_inferred_when_none_is_named(plain):
    labelled = corpus(18, shift=0.2)
    unlabelled = [replace(one, speaker=None) for one in labelled]
    pairs = {
        (one.speaker, guess.speaker)
        for one, guess in zip(labelled, with_speakers(plain, unlabelled), strict=True)
    }
    assert len(pairs) == len({guess for _, guess in pairs}) == 18
    assert adapt(unlabelled, plain).inferred


@pytest.fixture
def backward(monkeypatch):
    """Every calibration that is fitted turns the scores upside down."""
    upside_down = fitting.Calibration(np.array([0.0, -1.0]), np.zeros((2, 8)))
    monkeypatch.setattr(fitting.Calibration, "fit", lambda galleries, prior: upside_down)


def test_a_worse_model_is_not_returned(plain, backward):
    result = adapt(corpus(9, shift=0), plain)
    assert result.after.eer > result.before.eer
    assert result.model is None


def test_too_few_or_partly_named_speakers_are_refused(plain):
    with pytest.raises(ModelError, match=r"needs 6 speakers.*found 4"):
        adapt(corpus(4, shift=0), plain)
    with pytest.raises(ModelError, match=r"odd\.wav: has no speaker"):
        adapt([*corpus(6, shift=0), Recording(Path("odd.wav"))], plain)


def run_command(samevoice, monkeypatch, plain, recordings, output):
    monkeypatch.setattr(fitting, "recordings_of", lambda *_, **__: recordings)
    monkeypatch.setattr(fitting, "load_model", lambda _: plain)
    monkeypatch.setattr(
        neural, "open_encoder", lambda name: Reader() if name == "reader" else open_encoder(name)
    )
    printed = samevoice("adapt", "--manifest", "planted.csv", "--output", output, "--json")
    return printed.status, json.loads(printed.out)


def test_the_command_saves_a_better_model(samevoice, monkeypatch, plain, tmp_path):
    status, report = run_command(samevoice, monkeypatch, plain, corpus(45, shift=1.2), tmp_path / "new")
    assert (status, report["saved"], report["speakers"]) == (0, True, 45)
    assert report["after"]["hard_eer"] < report["before"]["hard_eer"] / 10
    assert load_model(tmp_path / "new").calibration is not None


def test_the_command_saves_nothing_worse(samevoice, monkeypatch, plain, backward, tmp_path):
    status, report = run_command(samevoice, monkeypatch, plain, corpus(9, shift=0), tmp_path / "new")
    assert (status, report["saved"]) == (1, False)
    assert not (tmp_path / "new").exists()


def test_real_speakers_calibrate_a_bare_encoder(shared):
    listed = read_manifest(shared / "corpora/zh-en/manifest.csv")
    chosen = [one for one in listed if one.speaker < "s10" and one.path.stem in ("test1", "test2")]
    result = adapt(chosen, Model("bare", NeuralSystem.plain("builtin"), None))
    assert (result.speakers, result.before.cllr) == (9, None)
    assert result.after.cllr < 0.7
