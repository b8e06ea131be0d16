import asyncio
import base64
import logging
import re
import time

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from samevoice.errors import SamevoiceError
from samevoice.server import Limits, create_app, limits
from samevoice.server.tokens import parse_tokens

KIOSK = "k/io+sk="
ALLOWED = {
    "monitor": {"get /v1/token"},
    "desk": {"get /v1/token", "post /v1/speakers", "post /v1/strangers"},
    KIOSK: {"get /v1/token", *(f"post /v1/{one}" for one in ("identify", "verify", "timeline", "speech"))},
}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def socket(client, path="echo", **options):
    return connect(f"ws://127.0.0.1:{client.base_url.port}/v1/{path}", **options)


def offering(token):
    encoded = base64.urlsafe_b64encode(token.encode()).decode().rstrip("=")
    return {"subprotocols": ["samevoice", f"bearer.{encoded}"]}


def test_each_token_reaches_its_own_routes_and_no_other(scoped, gallery):
    before, paths = gallery.recordings(), scoped.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path.startswith("/v1")]
    for token, allowed in ALLOWED.items():
        answers = {
            f"{method} {path}": scoped.request(
                method, path.format(speaker="June", id=1), headers=bearer(token)
            )
            for method, path in routes
        }
        assert {route for route, answer in answers.items() if answer.status_code != 403} == allowed
        assert "scope administer" in answers["delete /v1/speakers/{speaker}"].json()["error"]
    assert gallery.recordings() == before
    assert scoped.get("/v1/token").json() == {"scopes": ["administer", "enrol", "identify"]}


def test_only_an_administrator_can_force_an_enrolment(scoped, upload):
    def enrol(headers, **fields):
        files = upload("ivrvoice/ru-test1.opus")
        return scoped.post("/v1/speakers", files=files, data=fields, headers=headers).status_code

    assert enrol(bearer("desk"), speaker="Irina") == 200
    assert enrol(bearer("desk"), speaker="June", force=True) == 403
    assert enrol({}, speaker="June", force=True) == 200


def test_a_route_that_declares_no_scope_needs_the_widest(gallery):
    app = create_app(gallery, {"kiosk": ["identify", "enrol"], "boss": ["administer"]})
    app.get("/added")(lambda: "secret")
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test")
    answers = [asyncio.run(client.get("/added", headers=bearer(one))) for one in ("wrong", "kiosk", "boss")]
    assert [one.status_code for one in answers] == [401, 403, 200]


def test_a_websocket_needs_a_token_with_its_scope(echo, scoped, caplog):
    with caplog.at_level(logging.INFO, "samevoice"):
        for path, options in [
            ("echo", {}),
            ("echo", offering("wrong")),
            ("echo", offering("desk")),
            ("echo", {"subprotocols": ["samevoice", "bearer.x"]}),
            ("echo", {"additional_headers": bearer("monitor")}),
            (f"echo?token={KIOSK}", {}),
            ("identify", offering(KIOSK)),
        ]:
            with pytest.raises(InvalidStatus, match="403"):
                socket(scoped, path, **options)
        for options, chosen in (offering(KIOSK), "samevoice"), ({"additional_headers": bearer(KIOSK)}, None):
            with socket(scoped, **options) as opened:
                opened.send("hello")
                assert (opened.recv(), opened.subprotocol) == ("hello 3", chosen)
    assert "WEBSOCKET echo 101" in caplog.text and "WEBSOCKET echo 403" in caplog.text
    assert not re.search(r"k/io|bearer\.", caplog.text)


def test_an_open_websocket_holds_a_place_and_is_not_taken_for_idle(echo, serve, gallery, monkeypatch):
    client = serve(gallery, clips=Limits(1, 1, requests=1))
    monkeypatch.setattr(limits, "SILENT_SECONDS", 0.3)
    with socket(client, additional_headers={"Authorization": client.headers["Authorization"]}) as opened:
        time.sleep(0.5)
        assert client.get("/v1/token").status_code == 503
        opened.send("still here")
        assert opened.recv() == "still here 3"


@pytest.mark.parametrize(
    "setting",
    ["s3cret", "s3cret:erase", "identify:s3cret", "s3cret:enrol s3cret:identify", "s3cret:enrol, identify"],
)
def test_a_mistaken_setting_is_refused_without_showing_it(gallery, setting):
    with pytest.raises(SamevoiceError) as raised:
        create_app(gallery, parse_tokens(setting))
    assert "s3cret" not in str(raised.value)
