import hashlib
import io
from zipfile import ZipFile

from samevoice.gallery import StorageError
from samevoice.gallery.sqlite import Sqlite
from samevoice.server import schemas


def held(gallery):
    return {one.name: one.recordings for one in gallery.speakers()}


def test_list_play_relabel_and_remove_a_recording(client, gallery, upload):
    files = upload("june/fr-test1.opus")
    (enrolled,) = client.post("/v1/speakers", files=files, data={"speaker": "June", "label": "desk"}).json()
    assert client.get("/v1/recordings").json() == [one.to_json() for one in gallery.recordings()]
    *_, listed = client.get("/v1/recordings", params={"speaker": "June"}).json()
    assert schemas.Recording.model_validate(listed).model_dump() == listed
    assert (listed["id"], listed["label"]) == (enrolled["recording"], "desk")
    assert listed["source"] == hashlib.sha256(files[0][1][1]).hexdigest()

    address = f"/v1/recordings/{listed['id']}"
    audio = client.get(f"{address}/audio")
    assert (audio.headers["Content-Type"], audio.content) == ("audio/wav", gallery.wav(listed["id"]))
    assert client.patch(address, data={"language": "French"}).json() == listed | {"language": "fr"}
    moved = client.patch(address, data={"label": "", "speaker": "J"}).json()
    assert moved == listed | {"language": "fr", "label": None, "speaker": "J"}
    assert client.delete(address, params={"speaker": "June"}).status_code == 404
    assert [client.delete(address).status_code for _ in range(2)] == [204, 404]
    assert held(gallery) == {"Allison": 2, "Carlo": 2, "June": 2}


def test_check_rename_merge_and_export(client, gallery, upload):
    assert client.get("/v1/check").json() == []
    client.post("/v1/speakers", files=upload("carlo/it-enrol3.opus"), data={"speaker": "Karl"})
    client.post("/v1/speakers", files=upload("carlo/it-test1.opus"), data={"speaker": "June", "force": True})
    odd, twins = client.get("/v1/check").json()
    assert schemas.OddRecording.model_validate(odd).recording == 8
    assert schemas.SamePerson.model_validate(twins).speakers == ["Carlo", "Karl"]

    assert client.post("/v1/rename", data={"speaker": "Karl", "name": "../K"}).status_code == 204
    assert (
        client.post("/v1/merge", data={"speaker": "../K", "other": ["Carlo", "Allison"]}).status_code == 204
    )
    assert held(gallery) == {"../K": 5, "June": 3}
    for query, count in ({}, 8), ({"speaker": "../K"}, 5):
        archive = ZipFile(io.BytesIO(client.get("/v1/export", params=query).content))
        assert len(archive.namelist()) == count + 1 and "manifest.csv" in archive.namelist()
        assert archive.read("K-1.wav") == gallery.wav(1)


def test_bad_requests_change_nothing(client, gallery):
    before = gallery.recordings()
    for request, fields, status in [
        ("GET recordings?speaker=Nobody", None, 404),
        ("GET recordings?speaker=", None, 422),
        ("GET export?name=June", None, 422),
        ("GET export?speaker=", None, 422),
        ("GET export?speaker=Nobody", None, 404),
        (f"GET recordings/{10**30}/audio", None, 404),
        ("DELETE recordings/one", None, 422),
        ("DELETE recordings", None, 405),
        ("PATCH recordings/1", None, 422),
        ("PATCH recordings/1", {"speaker": ""}, 422),
        ("PATCH recordings/1", {"name": "x"}, 422),
        ("PATCH recordings/1", {"label": "x", "language": "Gibberish"}, 422),
        ("PATCH recordings/99", {"label": "x"}, 404),
        ("POST rename", {"speaker": "June", "name": "Carlo"}, 422),
        ("POST rename", {"speaker": "Nobody", "name": "New"}, 404),
        ("POST merge", {"speaker": "June", "other": ["Carlo", "Nobody"]}, 404),
        ("POST merge", {"speaker": "June"}, 422),
    ]:
        method, path = request.split()
        answer = client.request(method, f"/v1/{path}", data=fields)
        assert (answer.status_code, "error" in answer.json()) == (status, True), request
    assert gallery.recordings() == before


def test_a_removal_that_leaves_traces_says_so(client, gallery, monkeypatch):
    def full(*_):
        raise StorageError(f"{gallery.location}: database or disk is full")

    monkeypatch.setattr(Sqlite, "compact", full)
    answer = client.delete("/v1/recordings/1")
    assert answer.status_code == 503 and answer.json()["error"].startswith("the removal is done, but traces")
