"""The language that users are told, with the download and without it."""

import json
from dataclasses import replace
from urllib.request import Request, urlopen

import numpy as np
import pytest
from fastapi.testclient import TestClient

import samevoice as api
from samevoice.language.whisper import identifier, release
from samevoice.learning.classifier import Classifier
from samevoice.models.model import Representation
from samevoice.models.spoken_language import own_language, spoken_language

FRENCH, SPANISH = "june/fr-test1.opus", "allison/es-test1.opus"


@pytest.fixture(scope="module")
def gallery(examples, tmp_path_factory):
    """Made before the download."""
    path = tmp_path_factory.mktemp("languages") / "voices.db"
    with api.Gallery(path, "builtin") as made:
        made.enroll("June", examples / "june/fr-enrol1.opus")
        made.enroll("Allison", examples / "allison/en-enrol1.opus")
    return path


def answer(samevoice, *arguments):
    printed = samevoice(*arguments, "--json")
    assert printed.out, printed.err
    return json.loads(printed.out)


def test_the_real_download(samevoice, gallery, examples, tmp_path, monkeypatch):
    try:
        urlopen(Request(release.DOWNLOAD.url, method="HEAD"), timeout=10).close()
    except OSError as error:
        pytest.skip(f"the hub is out of reach: {error}")
    monkeypatch.setenv("SAMEVOICE_MODELS", str(tmp_path))
    assert samevoice("models", "pull", "languages").status == 0
    listed = map(json.loads, samevoice("models", "list", "--json").out.splitlines())
    assert {row["model"] for row in listed if row["installed"]} == {"builtin", "languages"}
    assert len(list(tmp_path.glob("graphs/whisper-tiny-*.graph"))) == 1
    assert answer(samevoice, "identify", gallery, examples / SPANISH)["language"] == "es"


def test_the_download_changes_the_language_and_nothing_else(examples, model, tmp_path, request):
    def enrolled_and_asked(name):
        with api.Gallery(tmp_path / name, model) as opened:
            [enrolment] = opened.enroll("June", examples / "june/fr-enrol1.opus")
            opened.enroll("Carlo", examples / "carlo/it-enrol1.opus")
            found = opened.identify(examples / FRENCH)
            return (enrolment.language, found.language), found.candidates, opened.model.fingerprint

    before = enrolled_and_asked("before.db")
    request.getfixturevalue("with_whisper")
    after = enrolled_and_asked("after.db")
    assert (before[0], after[0]) == ((None, None), ("fr", "fr"))
    assert before[1:] == after[1:]


@pytest.mark.parametrize(("option", "named"), [([], "fr"), (["English, ES"], None), (["off"], None)])
def test_every_command_names_limits_and_turns_off(
    samevoice, gallery, with_whisper, examples, tmp_path, option, named
):
    def run(*arguments):
        return answer(samevoice, *arguments, examples / FRENCH, *(f"--languages={one}" for one in option))

    assert {
        run("identify", gallery)["language"],
        run("verify", gallery, "June")["language"],
        run("enroll", tmp_path / "new.db", "--speaker", "June", "--model", "builtin")["language"],
        *run("compare", "--model", "builtin", examples / FRENCH)["languages"],
        *(turn["language"] for turn in run("timeline", gallery)["turns"]),
    } == {named}


def test_the_service_names_the_language(gallery, with_whisper, examples):
    for languages, named in (None, "es"), (["en", "fr"], None):
        with api.Gallery(gallery, languages=languages) as opened:
            client = TestClient(api.create_app(opened, "token"), headers={"Authorization": "Bearer token"})
            found = client.post("/v1/identify", files={"file": (examples / SPANISH).read_bytes()})
            assert found.json()["language"] == named


def test_no_time_is_spent_where_no_language_is_reported(with_whisper, examples, tmp_path, monkeypatch):
    monkeypatch.setattr(identifier, "hear", lambda _: pytest.fail("Whisper was run"))
    with api.Gallery(tmp_path / "voices.db", "builtin") as opened:
        [enrolment] = opened.enroll("June", examples / FRENCH, language="it")
        opened.rebuild()
    assert enrolment.language == "it"
    assert len(api.embed([examples / FRENCH], "builtin").vectors) == 1
    with api.Gallery(tmp_path / "voices.db", languages="off") as opened:
        assert opened.identify(examples / FRENCH).speaker == "June"


def test_a_damaged_download_and_a_wrong_code_are_explained(
    samevoice, gallery, examples, tmp_path, monkeypatch
):
    printed = samevoice("identify", gallery, examples / FRENCH, "--languages", "en,Gibberish")
    assert printed.status == 1 and "'Gibberish' is not a known language" in printed.err
    monkeypatch.setenv("SAMEVOICE_MODELS", str(tmp_path))
    release.DOWNLOAD.path.write_bytes(b"half a file")
    printed = samevoice("identify", gallery, examples / FRENCH)
    assert printed.status == 1 and "whisper-tiny.safetensors: damaged" in printed.err
    monkeypatch.setenv("SAMEVOICE_LANGUAGES", "off")
    assert answer(samevoice, "identify", gallery, examples / FRENCH)["speaker"] == "June"


def sure_of(language, classes, cues="summary"):
    """A model with an identifier of these classes, and a recording about which it is certain."""
    own = Classifier(np.array(classes), np.zeros((1, len(classes))), np.zeros(len(classes)))
    model = replace(api.load_model("builtin"), identifier=own)
    return model, Representation({cues: np.ones(1)}, 5, 8000, (own.classes == language).astype(float))


def test_a_shipped_identifier_names_only_the_languages_that_it_heard_well():
    named = [own_language(*sure_of(one, ["de", "en", "mul", "zh"])) for one in ("de", "en", "mul", "zh")]
    assert named == [None, "en", None, "zh"]
    assert own_language(*sure_of("en", ["en", "mul"], cues="embedding")) is None
    assert own_language(*sure_of("de", ["de", "en"], cues="embedding")) == "de"


def test_a_users_own_identifier_stands_for_a_language_that_whisper_lacks(with_whisper, examples):
    speech = api.read_speech(examples / FRENCH)
    for own, named in ("ug", "ug"), ("zh", "fr"):
        model, recording = sure_of(own, ["ug", "zh"])
        assert spoken_language(model, speech, recording) == named


def test_without_the_download_meetings_get_no_wrong_language(shared, model):
    loaded = api.load_model(model)
    speeches = [api.read_speech(one) for one in sorted(shared.glob("corpora/meetings/dev*.flac"))]
    pieces = [one.cut(start, start + 1) for one in speeches for start in range(len(one.active) // 100)]
    named = [own_language(loaded, loaded.represent(piece)) for piece in pieces if piece.seconds]
    assert len(named) > 30 and set(named) <= {None, "en"}
