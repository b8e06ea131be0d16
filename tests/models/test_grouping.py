import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from awkward import RATE, clip

from samevoice import Failure, ModelError, SamevoiceError, group, load_model
from samevoice.models import grouping


def test_the_examples_sort_by_speaker_across_languages(with_campplus, examples):
    paths = sorted(examples.glob("*/*[12].opus"))
    found = group(paths, "campplus")
    assert [one.path for one in found] == list(map(str, paths))
    speakers = list(dict.fromkeys(path.parent for path in paths))
    assert [one.group for one in found] == [1 + speakers.index(path.parent) for path in paths]


def test_the_command_answers_for_each_file_in_order(samevoice, with_campplus, examples, tmp_path):
    soundfile.write(tmp_path / "two.wav", np.r_[clip("june/fr-test1"), clip("carlo/it-test1")], RATE)
    june, carlo = sorted(examples.glob("june/*test*")), examples / "carlo/it-test1.opus"
    files = [june[0], tmp_path / "gone.wav", carlo, tmp_path / "two.wav", june[1]]
    printed = samevoice("group", *files, "--json")
    lines = [json.loads(line) for line in printed.out.splitlines()]
    assert [line["path"] for line in lines] == list(map(str, files))
    assert [line.get("group") for line in lines] == [1, None, 2, None, 1]
    assert "2 voices" in lines[3]["error"] and printed.status == 1
    table = samevoice("group", june[0], carlo, june[1]).out
    assert [line.split() for line in table.splitlines()] == [
        ["1", str(june[0])],
        ["1", str(june[1])],
        ["2", str(carlo)],
    ]


def test_limits_and_nothing_usable(with_campplus, monkeypatch):
    assert group(["gone.wav"]) == [Failure("gone.wav", "no such file or directory")]
    with pytest.raises(ModelError, match="needs a calibrated"):
        group(["gone.wav"], replace(load_model(), calibration=None))
    monkeypatch.setattr(grouping, "MAX_RECORDINGS", 2)
    with pytest.raises(SamevoiceError, match="limit of 2"):
        group(iter(lambda: "endless.wav", None))
