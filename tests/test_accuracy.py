"""The ready models on the example voices.

No parameter was fitted to them, but we watched them while choosing the form of each calibration. So these
tests guard against a fall, and do not measure accuracy: docs/accuracy.md does that, on other speakers.
"""

import pytest

from samevoice import Gallery, read_manifest


def enrolled(examples, path, model, keep):
    gallery = Gallery(path, model)
    for one in read_manifest(examples / "enrol.csv"):
        if keep(one.speaker):
            gallery.enroll(one.speaker, one.path, language=one.language)
    return gallery


def test_spanish_is_recognised_from_an_english_enrolment(examples, tmp_path, model):
    gallery = enrolled(examples, tmp_path / "all.db", model, lambda speaker: True)
    tests = [one for one in read_manifest(examples / "manifest.csv") if one.role == "test"]
    found = {one: gallery.identify(one.path) for one in tests}
    assert [answer.candidates[0].speaker for answer in found.values()] == [one.speaker for one in tests]
    assert all(answer.speaker == one.speaker for one, answer in found.items() if one.language != "es")
    spanish = [answer for one, answer in found.items() if one.language == "es"]
    assert all(answer.candidates[1].llr < min(0.5, answer.candidates[0].llr - 4) for answer in spanish)
    if gallery.model.name == "builtin":  # her Spanish can be good evidence, and yet not enough for a name
        assert spanish[0].candidates[0].llr > 3
    else:
        assert all(answer.candidates[0].llr > 1 for answer in spanish)
        assert "Allison Smith" in [answer.speaker for answer in spanish]


def test_the_readmes_gallery_names_spanish_and_no_stranger(examples, tmp_path, model):
    gallery = enrolled(
        examples, tmp_path / "two.db", model, lambda name: name.startswith(("Allison", "Carlo"))
    )
    assert gallery.identify(examples / "allison/es-test1.opus").speaker == "Allison Smith"
    assert gallery.identify(examples / "june/fr-test1.opus").speaker is None


@pytest.mark.parametrize(
    "members", [["June Wallack"], ["Carlo Flora", "IVRvoice"], ["June Wallack", "IVRvoice"]]
)
def test_a_stranger_on_the_same_equipment_is_unknown(examples, tmp_path, model, members):
    gallery = enrolled(examples, tmp_path / "others.db", model, lambda speaker: speaker in members)
    assert {gallery.identify(path).speaker for path in examples.glob("allison/*-test*.opus")} == {None}


def test_a_lone_speaker_is_named_also_under_two_names(examples, tmp_path, with_campplus):
    gallery = enrolled(examples, tmp_path / "one.db", "campplus", lambda speaker: speaker == "Allison Smith")
    spanish = examples / "allison/es-test1.opus"
    assert gallery.identify(spanish).speaker == "Allison Smith"
    assert gallery.identify(examples / "june/fr-test1.opus").speaker is None
    gallery.enroll("A. Smith", *examples.glob("allison/en-test*.opus"))
    assert gallery.identify(spanish).speaker in ("Allison Smith", "A. Smith")
