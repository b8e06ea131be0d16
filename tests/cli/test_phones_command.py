"""The shipped recognisers, on real speech that they were not trained on."""

import json
from itertools import groupby

import editdistance
import numpy as np
import pytest
import toy_languages as toy

from samevoice.audio import RATE, read_speech


def heard(samevoice, *arguments):
    printed = samevoice("phones", *arguments, "--json")
    assert printed.status == 0, printed.err
    return json.loads(printed.out)


def test_spanish_is_recognised_far_better_than_by_chance(samevoice, examples):
    said = "elnumeɾokeustedamaɾkaðoestafweɾaðeseɾβisjopoɾfaβoɾβeɾifikeelnumeɾoiβwelβaaintentaɾ"
    segments = heard(samevoice, examples / "allison" / "es-test2.opus", "--language", "es")["segments"]
    phones = [phone for phone, _ in groupby(one["phone"] for one in segments)]
    assert editdistance.eval(phones, said) < 0.75 * editdistance.eval(phones, said[::-1])


def test_the_recogniser_that_fits_best_names_the_phones(samevoice, examples):
    segments = heard(samevoice, examples / "allison" / "en-test2.opus")["segments"]
    assert {one["language"] for one in segments} == {"en"}
    assert 0.06 < np.mean([one["end"] - one["start"] for one in segments]) < 0.14
    weights = {code: np.mean([one["weights"][code] for one in segments]) for code in ("en", "es", "zh")}
    assert max(weights, key=weights.get) == "en"


def test_times_are_those_of_the_file(samevoice, examples, tmp_path):
    pcm = read_speech(examples / "allison" / "en-test2.opus").pcm[: 3 * RATE]
    silence = np.zeros(4 * RATE, np.int16)
    found = heard(samevoice, toy.write(tmp_path / "gaps.wav", np.concatenate([silence, pcm, silence, pcm])))
    for spans in (found["speech"], [(one["start"], one["end"]) for one in found["segments"]]):
        assert all(3.9 < start < end < 7.1 or 10.9 < start < end <= 14 for start, end in spans)
        assert 4.5 < sum(end - start for start, end in spans) < 6.2


def test_tables(samevoice, examples):
    clip = examples / "allison" / "es-test1.opus"
    everything = samevoice("phones", clip, "--language", "Mandarin").out
    assert "weight es" in everything
    assert everything.splitlines()[2].split()[3] == "zh"
    assert "weight zh" not in samevoice("phones", clip, "--enrolled", "en", "--enrolled", "es").out
    assert samevoice("phones", clip, "--speech").out.split()[:3] == ["speech", "from", "to"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--language", "kn"], "no phone recogniser for 'kn'"),
        (["--enrolled", "kn"], "no phone recogniser for 'kn'"),
        (["--model", "builtin"], "only a pr-norm"),
    ],
)
def test_bad_choices_are_explained(samevoice, examples, options, cause):
    printed = samevoice("phones", examples / "allison" / "es-test1.opus", *options)
    assert printed.status == 1
    assert cause in printed.err


def test_silence_is_an_error(samevoice, tmp_path):
    printed = samevoice("phones", toy.write(tmp_path / "quiet.wav", np.zeros(RATE, np.int16)))
    assert printed.status == 1
    assert "quiet.wav: no speech found" in printed.err
