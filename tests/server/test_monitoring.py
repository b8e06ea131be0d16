import threading
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from samevoice.gallery import Gallery
from samevoice.server import Limits, limits

NO_TOKEN = {"Authorization": ""}


def samples(answer):
    families = text_string_to_metric_families(answer.text)
    return {
        (one.name, *(one.labels[key] for key in sorted(one.labels))): one.value
        for family in families
        for one in family.samples
    }


def test_readiness_follows_the_gallery_and_health_does_not(client, gallery):
    path = Path(gallery.location)
    whole = path.read_bytes()
    for spoil in path.unlink, lambda: path.write_bytes(whole[:5000]), lambda: path.write_bytes(b"x" * 9999):
        assert client.get("/ready", headers=NO_TOKEN).json() == {"status": "ready"}
        spoil()
        answer = client.get("/ready", headers=NO_TOKEN)
        assert (answer.status_code, answer.json()) == (503, {"error": "the gallery cannot be read"})
        assert client.get("/health").status_code == 200
        assert samples(client.get("/metrics"))["samevoice_ready",] == 0
        path.write_bytes(whole)


def test_a_server_that_awaits_its_first_enrolment_is_ready_even_when_full(serve, tmp_path):
    client = serve(Gallery(tmp_path / "new.db", "builtin"), clips=Limits(1, 1, requests=0))
    assert [client.get(path).status_code for path in ("/v1/speakers", "/ready", "/metrics")] == [
        503,
        200,
        200,
    ]


def test_a_frozen_gallery_is_not_ready_and_holds_one_thread(client, gallery, monkeypatch):
    attempts, thawed, lineup = [], threading.Event(), gallery.lineup
    with monkeypatch.context() as patch:
        patch.setattr(limits, "READY_SECONDS", 0.05)
        patch.setattr(gallery, "lineup", lambda: attempts.append(1) or (thawed.wait(60) and lineup()))
        assert [client.get("/ready").status_code for _ in range(3)] == [503] * 3
    thawed.set()
    assert attempts == [1] and client.get("/ready").status_code == 200


def test_metrics_count_requests_and_hold_no_name(scoped, upload):
    for name in "Carlo", "June", "Zebedee":
        scoped.post("/v1/verify", files=upload("carlo/it-test1.opus"), data={"speaker": name})
    scoped.delete("/v1/speakers/Allison")
    scoped.get("/v1/Zebedee")
    assert scoped.get("/metrics", headers=NO_TOKEN).status_code == 401
    answer = scoped.get("/metrics", headers={"Authorization": "Bearer monitor"})
    expected = {
        ("samevoice_requests_total", "verify", "200"): 2,
        ("samevoice_requests_total", "verify", "404"): 1,
        ("samevoice_requests_total", "remove", "204"): 1,
        ("samevoice_request_seconds_count", "verify"): 3,
        ("samevoice_decisions_total", "match", "verify"): 1,
        ("samevoice_decisions_total", "no match", "verify"): 1,
        ("samevoice_requests_in_hand", "clips"): 0,
        ("samevoice_speakers",): 2,
        ("samevoice_ready",): 1,
    }
    assert expected.items() <= samples(answer).items()
    assert not [word for word in ("allison", "carlo", "june", "zebedee") if word in answer.text.lower()]
