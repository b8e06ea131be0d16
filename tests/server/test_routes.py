import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

import pytest

from samevoice.audio import Audio, Speech, read_speech
from samevoice.cli import options
from samevoice.conversation import timeline
from samevoice.gallery import Gallery, StorageError
from samevoice.gallery.exporting import wav_of
from samevoice.server import forms, schemas

CARLO, NEWCOMER = "carlo/it-test1.opus", "ivrvoice/ru-test1.opus"


def names(client):
    return [one["speaker"] for one in client.get("/v1/speakers").json()]


def described(schema, answer):
    """The answer, provided that the OpenAPI description has exactly its fields."""
    assert schema.model_validate(answer).model_dump(exclude_unset=True) == answer
    return answer


def test_answers_are_those_of_the_python_api(client, gallery, upload, examples):
    audio, files = Audio(examples / CARLO, label=CARLO), upload(CARLO)
    found = client.post("/v1/identify", files=files, data={"top": 2, "false_accept": 0.2}).json()
    assert (
        described(schemas.Identification, found) == gallery.identify(audio, top=2, false_accept=0.2).to_json()
    )
    assert found["speaker"] == "Carlo"
    for name in "Carlo", "June":
        verified = client.post("/v1/verify", files=files, data={"speaker": name}).json()
        assert described(schemas.Verification, verified) == gallery.verify(name, audio).to_json()
        assert verified["accepted"] == (name == "Carlo")
    listed = [described(schemas.Speaker, one) for one in client.get("/v1/speakers").json()]
    assert listed == [one.to_json() for one in gallery.speakers()]
    turns = timeline(gallery, audio)
    assert described(schemas.Timeline, client.post("/v1/timeline", files=files).json()) == turns.to_json()
    assert client.post("/v1/timeline", files=files, data={"format": "rttm"}).text == turns.rttm()


def test_every_option_for_reading_audio_is_a_field():
    assert forms.Reading.model_fields.keys() == asdict(options.Reading()).keys()


def test_every_route_reads_the_part_and_the_coding_that_it_is_told(client, gallery, examples):
    raw = read_speech(examples / CARLO).pcm.astype("<i2").tobytes()
    reading = {"start": 1, "end": 4.5, "rate": 16_000, "coding": "s16le", "channel": 1}
    audio = Audio(raw, label="call", **reading)

    def post(route, **fields):
        return client.post(f"/v1/{route}", files={"file": ("call", raw)}, data=reading | fields).json()

    assert post("identify", track="", top="") == gallery.identify(audio).to_json()
    assert post("verify", speaker="Carlo") == gallery.verify("Carlo", audio).to_json()
    assert post("timeline") == timeline(gallery, audio).to_json()
    assert post("speakers", speaker="New", language="")[0]["duration"] == 3.5


def test_the_first_enrolment_creates_the_gallery(serve, tmp_path, upload):
    client = serve(Gallery(path := tmp_path / "new.db", "builtin"))
    assert names(client) == []
    assert client.post("/v1/identify", files=upload(CARLO)).status_code == 404
    assert not path.exists()
    form = {
        "files": upload(CARLO, "carlo/it-test2.opus"),
        "data": {"speaker": "Carlo", "language": "Italian"},
    }
    for added in True, False:
        enrolments = [described(schemas.Enrolment, one) for one in client.post("/v1/speakers", **form).json()]
        assert [(one["added"], one["language"]) for one in enrolments] == [(added, "it")] * 2
    assert [one.recordings for one in Gallery(path).speakers()] == [2]


def test_any_name_works_in_every_route(client, upload):
    awkward = "AC/DC", "/a/../June/", "李雷 محمد 🎤", "100%25 ?#&+", "007", "'; DROP TABLE speakers; --"
    for name in *awkward, "two\nlines":
        assert client.post("/v1/speakers", files=upload(NEWCOMER), data={"speaker": name}).is_success
        assert name in names(client)
        assert (
            client.post("/v1/verify", files=upload(NEWCOMER), data={"speaker": name}).json()["speaker"]
            == name
        )
        assert client.delete(f"/v1/speakers/{quote(name, safe='')}").status_code == 204
        assert names(client) == ["Allison", "Carlo", "June"]


def test_a_name_that_no_path_can_hold_is_removed_by_query(client, gallery, examples):
    gallery.enroll("..", examples / NEWCOMER)
    assert client.delete("/v1/speakers", params={"speaker": ".."}).status_code == 204
    assert client.delete("/v1/speakers").status_code == client.delete("/v1/speakers/").status_code == 422
    assert names(client) == ["Allison", "Carlo", "June"]


def test_another_process_is_seen_at_once(client, gallery, upload, examples):
    def best():
        return client.post("/v1/identify", files=upload(NEWCOMER)).json()["candidates"][0]["speaker"]

    assert best() != "Irina"
    enroll = ["enroll", gallery.location, "--speaker", "Irina", examples / "ivrvoice/ru-enrol1.opus"]
    subprocess.run([sys.executable, "-m", "samevoice", *enroll], check=True, capture_output=True)
    assert best() == "Irina"


def test_no_enrolment_is_lost_among_concurrent_requests(client, upload):
    def visit(number):
        enrolled = client.post(
            "/v1/speakers", files=upload(NEWCOMER), data={"speaker": f"guest {number}", "force": True}
        )
        found = client.post("/v1/identify", files=upload(CARLO), data={"top": 99})
        return enrolled.status_code, f"guest {number}" in [
            one["speaker"] for one in found.json()["candidates"]
        ]

    with ThreadPoolExecutor(8) as clients:
        assert list(clients.map(visit, range(8))) == [(200, True)] * 8
    assert len(names(client)) == 3 + 8


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_files_that_people_have(client, examples, tmp_path):
    made = {
        "Voice Memo.M4A": "-ar 44100 -ac 2",  # its index comes last
        "录音.webm": "-live 1",
        "firefox": "-ar 48000 -c:a libopus -b:a 96k -f ogg",
        # Safari's: AAC in fragments, with no length and no index.
        "safari": "-ar 48000 -c:a aac -f mp4 -brand iso5 -frag_duration 1000000 "
        "-movflags empty_moov+default_base_moof+skip_trailer",
        "call.wav": "-ar 8000 -c:a pcm_mulaw",
        "studio.wav": "-ar 96000 -ac 2 -c:a pcm_f32le",  # large enough to be spooled to disk
        "headerless.g722": "-ar 16000",
    }
    outputs = [word for name, options in made.items() for word in (*options.split(), tmp_path / name)]
    subprocess.run(["ffmpeg", "-nostdin", "-i", examples / CARLO, *outputs], check=True, capture_output=True)
    for name in made:
        found = client.post("/v1/identify", files={"file": (name, (tmp_path / name).read_bytes())}).json()
        assert "error" not in found
        assert (found["path"], found["candidates"][0]["speaker"]) == (name, "Carlo")


def test_bad_requests_get_the_cause_and_change_nothing(client, upload):
    good, text, empty = upload(CARLO), [("file", ("notes.wav", b"not audio"))], [("file", ("none.wav", b""))]
    for route, files, fields, status, words in [
        ("identify", text, {}, 422, "notes.wav: cannot be decoded"),
        ("timeline", empty, {}, 422, "none.wav: is empty"),
        ("identify", None, {"top": 1}, 422, "file: Field required"),
        ("identify", None, {"file": "/etc/hostname"}, 422, "file: "),
        ("identify", good, {"top": 0}, 422, "top: "),
        ("identify", good, {"false_accept": "nan"}, 422, "false_accept: "),
        ("identify", good, {"channel": 2}, 422, "has no channel 2"),
        ("identify", good, {"track": 2}, 422, "track 2"),
        ("identify", good, {"coding": "morse"}, 422, "morse"),
        ("identify", good, {"start": 3, "end": 2}, 422, "time range"),
        ("identify", good, {"end": "inf"}, 422, "end: "),
        ("identify", good, {"speaker": "Carlo"}, 422, "speaker: Extra"),
        ("identify", good + good, {}, 422, "file: is given more than once"),
        ("timeline", [*good, ("other", good[0][1])], {}, 422, "other: Extra"),
        ("speakers", good, {"speaker": "New", "begin": 3}, 422, "begin: Extra"),
        ("speakers", good, {"speaker": ["New", "Old"]}, 422, "speaker: is given more than once"),
        ("speakers?start=3", good, {"speaker": "New"}, 422, "start: "),
        ("speakers", None, {"speaker": "New"}, 422, "file: "),
        ("verify", good, {"speaker": "Nobody"}, 404, "'Nobody'"),
        ("speakers", good + text, {"speaker": "New"}, 422, "notes.wav"),
        ("speakers", good, {"speaker": " "}, 422, "needs a name"),
        ("speakers", good, {"speaker": "New", "language": "Gibberish"}, 422, "Gibberish"),
        ("speakers", empty * 33, {"speaker": "New"}, 422, "at most 32"),
    ]:
        answer = client.post(f"/v1/{route}", files=files, data=fields)
        assert (answer.status_code, words in answer.json()["error"]) == (status, True), answer.text
    for address in "speakers/June?recording=1", "speakers?speaker=June&speaker=Carlo":
        assert client.delete(f"/v1/{address}").status_code == 422
    assert client.request("DELETE", "/v1/speakers/June", data={"recording": 1}).status_code == 422
    empty_form = {"Content-Type": "multipart/form-data; boundary=B"}
    assert client.delete("/v1/speakers/Nobody", headers=empty_form).status_code == 404
    assert names(client) == ["Allison", "Carlo", "June"]


def test_a_refusal_says_whether_force_would_help_and_names_no_option(client, gallery, upload, examples):
    pair = Speech.join([read_speech(examples / one) for one in (CARLO, NEWCOMER)])
    for route, files, words, forcible in [
        ("speakers", upload("june/fr-enrol1.opus"), "is already enrolled as June", True),
        ("speakers", [("file", ("pair.wav", wav_of(pair)))], "holds 2 voices", True),
        ("identify", [("file", ("pair.wav", wav_of(pair)))], "holds 2 voices", False),
    ]:
        answer = client.post(f"/v1/{route}", files=files, data={"speaker": "New"} if forcible else {}).json()
        assert words in described(schemas.Error, answer)["cause"] and "--" not in answer["cause"]
        assert answer["forcible"] == forcible


def test_no_answer_shows_where_the_gallery_is(serve, client, gallery, upload, tmp_path, caplog):
    empty = serve(Gallery(tmp_path / "new.db", "builtin"))
    assert empty.post("/v1/identify", files=upload(CARLO)).json() == {"error": "nobody is enrolled yet"}
    Path(gallery.location).write_bytes(b"overwritten" * 1000)
    answer = client.get("/v1/speakers")
    assert answer.status_code == 503 and str(tmp_path) not in answer.text
    assert f"{gallery.location}: file is not a database" in caplog.messages


def test_failed_storage_is_503(client, gallery, monkeypatch):
    def fail():
        raise StorageError("the disk is full")

    monkeypatch.setattr(gallery, "speakers", fail)
    answer = client.get("/v1/speakers")
    assert (answer.status_code, answer.json()) == (503, {"error": "the disk is full"})


def test_openapi_describes_every_route_and_its_token(client):
    paths = client.get("/openapi.json", headers={"Authorization": ""}).json()["paths"]
    scopes = {
        f"{method} {path}": described["security"][0]["HTTPBearer"]
        for path in paths
        for method, described in paths[path].items()
        if path.startswith("/v1")
    }
    assert scopes["post /v1/identify"] == ["identify"] and scopes["post /v1/speakers"] == ["enrol"]
    assert scopes["delete /v1/speakers/{speaker}"] == ["administer"] and scopes["get /v1/token"] == []
    assert "get" in paths["/health"]
    assert list(paths["/v1/speakers"]["post"]["requestBody"]["content"]) == ["multipart/form-data"]
