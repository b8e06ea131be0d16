import json

import pytest

from samevoice import compare


@pytest.mark.parametrize("model", ["campplus", "builtin"])
def test_one_voice_in_two_languages_is_told_from_another(samevoice, examples, model, request):
    if model == "campplus":
        request.getfixturevalue("with_campplus")
    english = examples / "allison/en-enrol1.opus"
    same, other = (
        json.loads(samevoice("compare", english, examples / name, "--model", model, "--json").out)
        for name in ("allison/es-test1.opus", "carlo/it-test1.opus")
    )
    assert same["llr"] > 0 > other["llr"]
    assert other["same"] is False


def test_the_order_does_not_matter(examples):
    one, other = examples / "june/fr-test1.opus", examples / "june/fr-enrol1.opus"
    assert compare(one, other, "builtin").llr == pytest.approx(compare(other, one, "builtin").llr, abs=1e-3)


def test_a_bad_file_is_named(samevoice, examples):
    printed = samevoice("compare", examples / "june/fr-test1.opus", "gone\x1b[2J.wav", "--model", "builtin")
    assert printed.status == 1
    assert printed.err == "error: gone\\x1b[2J.wav: no such file or directory\n"
