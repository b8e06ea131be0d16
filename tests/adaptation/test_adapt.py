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
from samevoice.encoders import Encoding
from samevoice.errors import ModelError
from samevoice.models import development
from samevoice.models.model import Model
from samevoice.systems.embedding import Embedding

SIZE = 40


@dataclass(frozen=True)
class Planted(Recording):
    """Its sound repeats its embedding, so that any part of it gives the same one."""

    vector: tuple = ()

    def speech(self):
        return Speech(np.resize(np.array(self.vector) * 1000, 48000).astype(np.int16), np.ones(300, bool), 3)


class Reader:
    def encode(self, samples):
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
    monkeypatch.setattr(Embedding, "represent_enrolment", Embedding.represent)
    return Model("plain", Embedding(Reader()), None)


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


def test_a_worse_model_is_not_returned(plain, monkeypatch):
    def backward(galleries):
        return fitting.Calibration(np.array([0.0, -1.0]), np.zeros((2, 8)))

    monkeypatch.setattr(fitting.Calibration, "fit", backward)
    result = adapt(corpus(9, shift=0), plain)
    assert result.after.eer > result.before.eer
    assert result.model is None


def test_too_few_or_partly_named_speakers_are_refused(plain):
    with pytest.raises(ModelError, match=r"needs 6 speakers.*found 4"):
        adapt(corpus(4, shift=0), plain)
    with pytest.raises(ModelError, match=r"odd\.wav: has no speaker"):
        adapt([*corpus(6, shift=0), Recording(Path("odd.wav"))], plain)


def test_the_command_saves_only_what_it_measured_as_no_worse(samevoice, shared, with_campplus, tmp_path):
    listed = read_manifest(shared / "corpora/zh-en/manifest.csv")
    rows = [one for one in listed if one.speaker < "s07" and one.path.stem in ("test1", "test2")]
    manifest, output = tmp_path / "mine.csv", tmp_path / "adapted"
    manifest.write_text(
        "path,speaker,language\n" + "".join(f"{r.path},{r.speaker},{r.language}\n" for r in rows)
    )
    printed = samevoice("adapt", "--manifest", manifest, "--output", output, "--json")
    report = json.loads(printed.out)
    no_worse = all(report["after"][name] <= report["before"][name] for name in report["after"])
    assert report["speakers"] == 6
    assert report["saved"] == output.exists() == (printed.status == 0) == no_worse
    assert not no_worse or load_model(output).calibration is not None
