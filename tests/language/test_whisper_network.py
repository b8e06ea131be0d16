"""The graph and its features, against values that transformers' Whisper gave."""

import json
from pathlib import Path

import numpy as np
import pytest

from samevoice import Audio, decode
from samevoice.language.whisper.features import POSITIONS, log_mel, network_inputs
from samevoice.language.whisper.store import installed_graph
from samevoice.runtime import run_graph

# From WhisperFeatureExtractor and WhisperForConditionalGeneration, for the first 4 s of each example: the
# features of frame 100, and the logits of the 99 language tokens after the start token.
REFERENCE = json.loads((Path(__file__).parent / "whisper-reference.json").read_text())


def samples_of(examples, name):
    return np.concatenate(list(decode(Audio(examples / name))))[:64_000]


@pytest.mark.parametrize("name", REFERENCE)
def test_the_features_are_whispers(examples, name):
    assert log_mel(samples_of(examples, name))[100] == pytest.approx(REFERENCE[name]["features"], abs=0.005)


@pytest.mark.parametrize("name", REFERENCE)
def test_the_graph_is_whisper_and_needs_little_of_the_padding(with_whisper, examples, name):
    samples, expected = samples_of(examples, name), REFERENCE[name]["logits"]
    padded, quick = (
        run_graph(installed_graph(), "cpu", network_inputs(samples, padded=padded))[0][0]
        for padded in (True, False)
    )
    assert padded == pytest.approx(expected, abs=0.01)
    assert np.corrcoef(quick, expected)[0, 1] > 0.95


@pytest.mark.parametrize("length", [1, 319, 320, 80_000, 160_000, 464_000])
def test_each_position_is_heard_once_and_only_speech_is_pooled(length):
    inputs = network_inputs(np.random.default_rng(0).normal(0, 0.1, length).astype(np.float32))
    positions, steps = inputs["positions"], -(-length // 320)
    assert len(set(positions)) == len(positions) <= steps + 56
    assert positions.max() == POSITIONS - 1
    assert np.array_equal(inputs["steps"][:steps], np.arange(steps))
    assert inputs["steps"].max() == inputs["features"].shape[2] // 2 - 1
    assert inputs["shares"][:steps].sum() == pytest.approx(1) and not inputs["shares"][steps:].any()
