import json

import numpy as np
import pytest
import soundfile
from awkward import RATE, clip
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from samevoice import Gallery, LiveTimeline
from samevoice.audio.speech import to_pcm
from samevoice.server import limits


def live(client, query="", token=None):
    headers = {"Authorization": f"Bearer {token}" if token else client.headers["Authorization"]}
    return connect(f"ws://{client.base_url.netloc.decode()}/v1/live{query}", additional_headers=headers)


def test_a_stream_gets_the_events_of_the_python_object(client, gallery):
    pcm = to_pcm(np.r_[clip("carlo/it-test1")[: 4 * RATE], clip("june/fr-test1")[: 4 * RATE]])
    followed, data = LiveTimeline(gallery), pcm.astype("<i2").tobytes()
    expected = [event.to_json() for event in followed.feed(pcm) + followed.finish()]
    with live(client) as socket:
        for first in range(0, len(data), 70_001):  # which splits samples
            socket.send(data[first : first + 70_001])
        socket.send("end")
        assert [json.loads(message) for message in socket] == expected
    assert {"Carlo", "June"} <= {event["speaker"] for event in expected}


@pytest.mark.parametrize(
    ("query", "cause"),
    [("?rate=10", "10 Hz"), ("?rate=fast", "rate: "), ("?top=3", "top: "), ("", "stalled")],
)
def test_a_stream_is_told_why_it_ends(client, monkeypatch, query, cause):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.2)
    with live(client, query) as socket:
        assert cause in json.loads(socket.recv())["error"]
        with pytest.raises(ConnectionClosed, match="1008"):
            socket.recv()


def test_a_stream_needs_the_scope_and_a_gallery(scoped, serve, tmp_path):
    for token in "wrong", "desk":
        with pytest.raises(InvalidStatus, match="403"):
            live(scoped, token=token)
    with live(serve(Gallery(tmp_path / "none.db"))) as socket:
        assert json.loads(socket.recv()) == {"error": "nobody is enrolled yet"}


def test_a_stranger_is_enrolled_from_a_timeline(client, upload, tmp_path):
    soundfile.write(tmp_path / "talk.wav", np.r_[clip("carlo/it-test1"), clip("ivrvoice/ru-enrol1")], RATE)
    file = {"file": ("talk.wav", (tmp_path / "talk.wav").read_bytes())}
    timeline = client.post("/v1/timeline", files=file, data={"speakers": "2"}).text
    fields = {"timeline": timeline, "label": "Stranger 1", "speaker": "Irina"}
    for wrong in {"label": "Carlo"}, {"timeline": "{}"}, {"timeline": "turns"}:
        assert client.post("/v1/strangers", files=file, data=fields | wrong).status_code == 422
    assert client.post("/v1/strangers", files=file, data=fields).json()["speaker"] == "Irina"
    assert client.post("/v1/identify", files=upload("ivrvoice/ru-test2.opus")).json()["speaker"] == "Irina"
