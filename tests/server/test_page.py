"""The page in Chromium, with a recording for a microphone.

Set $SAMEVOICE_SCREENSHOTS to a folder to get pictures of it.
"""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from samevoice.audio import RATE, Audio, decode
from samevoice.gallery import Candidate, Gallery, Identification

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
MARKUP = "<img src=x onerror=alert(1)> 李/雷"
SIZES = {"desktop": {"width": 1100, "height": 700}, "phone": {"width": 390, "height": 720}}
at_both_sizes = pytest.mark.parametrize("size", SIZES)


def write_wav(path, *sources):
    soundfile.write(path, np.concatenate([block for source in sources for block in decode(source)]), RATE)
    return path


@pytest.fixture(scope="module")
def browser(examples, tmp_path_factory):
    heard = write_wav(
        tmp_path_factory.mktemp("microphone") / "heard.wav", Audio(examples / "carlo/it-test1.opus")
    )
    microphone = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={heard}",
    ]
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE.split() + microphone
        )
        yield launched
        launched.close()


@pytest.fixture
def size():
    return "desktop"


@pytest.fixture
def page(browser, size):
    """A page that must raise no error, break no content policy and ask no other host for anything."""
    opened, faults = browser.new_page(viewport=SIZES[size]), []
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    opened.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    opened.on("dialog", lambda dialog: dialog.accept())
    yield opened
    assert opened.evaluate("document.documentElement.scrollWidth") <= SIZES[size]["width"]
    opened.close()
    assert faults == []


def token_of(client):
    return client.headers["Authorization"].split()[1]


def visit(page, client):
    page.goto(f"{client.base_url}/#token={token_of(client)}")
    expect(people(page)).to_have_count(3)


def people(page):
    return page.locator("summary bdi")


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def press(page, name):
    button(page, name).click()


def drop(page, *paths):
    transfer = page.evaluate_handle(
        """(files) => {
            const transfer = new DataTransfer();
            for (const [name, text] of files) {
                transfer.items.add(new File([Uint8Array.from(text, (char) => char.charCodeAt())], name));
            }
            return transfer;
        }""",
        [[path.name, path.read_bytes().decode("latin-1")] for path in paths],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})


def enrol(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("This person agrees").check()
    press(page, "Enrol")


def said(page, role, words, beside=None):
    """The message is wholly on the screen, close to the button, and free of the command's terms."""
    expect(message := page.locator("#feedback").get_by_role(role)).to_contain_text(words)
    expect(message).to_be_in_viewport(ratio=0.99)
    assert not re.search(r"--\w|gallery|\.db|LLR", message.inner_text())
    if beside:
        expect(control := button(page, beside)).to_be_in_viewport()
        assert 0 < message.bounding_box()["y"] - control.bounding_box()["y"] < 130


def photograph(page, name):
    if folder := os.environ.get("SAMEVOICE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}-{page.viewport_size['width']}.png"))


@at_both_sizes
def test_sign_in_enrol_and_remove_on_a_new_gallery(page, serve, tmp_path, examples):
    client = serve(gallery := Gallery(tmp_path / "new.db", "builtin"))
    page.goto(str(client.base_url))
    page.get_by_label("Token").fill("wrong")
    press(page, "Open")
    expect(page.get_by_text("The server does not accept that token.")).to_be_visible()
    page.get_by_label("Token").fill(token_of(client))
    press(page, "Open")
    expect(page.get_by_text("Nobody yet.")).to_be_visible()
    expect(button(page, "Who is this?")).to_be_disabled()
    photograph(page, "empty")

    page.locator("#file").set_input_files(examples / "june/fr-test1.opus")
    press(page, "Who is this?")
    said(page, "alert", "Nobody is enrolled yet", beside="Who is this?")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Language").fill("French")
    press(page, "Enrol")
    assert page.locator("[type=checkbox]:invalid").count() == 1
    page.get_by_label("Language").focus()
    for key in "Tab", "Space", "Tab", "Enter":
        page.keyboard.press(key)
    said(page, "status", f"Enrolled {MARKUP} with", beside="Enrol")
    assert [(one.name, one.languages) for one in gallery.speakers()] == [(MARKUP, ["fr"])]
    for action in "Who spoke when?", "Who is this?":
        press(page, action)
        expect(page.get_by_role("cell", name=MARKUP).last).to_be_visible()
        assert page.locator("main img").count() == 0

    people(page).click()
    press(page, f"Remove {MARKUP}")
    expect(page.get_by_text("Nobody yet.")).to_be_visible()
    said(page, "status", f"Removed {MARKUP}.")
    assert gallery.speakers() == []
    press(page, "Who is this?")
    expect(page.get_by_role("heading", name="Nobody is enrolled yet")).to_be_in_viewport()
    assert page.get_by_role("table").count() == 0


def test_identify_from_the_microphone(page, client):
    visit(page, client)
    assert "token" not in page.url
    press(page, "Record")
    expect(page.get_by_role("timer")).to_have_text(re.compile("00:(0[5-9]|[1-5])"))
    press(page, "Stop")
    press(page, "Who is this?")
    expect(page.get_by_role("heading", name="This is Carlo")).to_be_visible()
    expect(page.get_by_role("row").nth(1)).to_contain_text(re.compile("Carlo.* evidence for"))
    expect(page.get_by_role("row").last).to_contain_text("evidence against")
    photograph(page, "identified")


@at_both_sizes
def test_every_dropped_file_is_used_and_a_refusal_stands_beside_its_button(
    page, client, gallery, examples, tmp_path
):
    soundfile.write(silent := tmp_path / "silent.wav", np.zeros(RATE), RATE)
    visit(page, client)
    drop(page, silent)
    press(page, "Who is this?")
    said(page, "alert", "silent.wav: no speech found", beside="Who is this?")
    photograph(page, "silent")

    drop(page, examples / "carlo/it-test1.opus", silent, examples / "june/fr-test1.opus")
    press(page, "Who is this?")
    expect(page.locator("#result .verdict")).to_have_text(["This is Carlo", "This is June"])
    said(page, "alert", "silent.wav: no speech found", beside="Who is this?")
    photograph(page, "several")

    page.get_by_label("This person agrees").check()
    drop(
        page,
        *(examples / f"{one}.opus" for one in ("ivrvoice/ru-test1", "carlo/it-test2", "ivrvoice/ru-test2")),
    )
    expect(page.get_by_label("This person agrees")).not_to_be_checked()
    enrol(page, "Irina")
    said(page, "alert", "it-test2.opus: does not sound like the other recordings of Irina", beside="Enrol")
    expect(button(page, "Enrol anyway")).to_be_in_viewport()
    photograph(page, "refused")
    press(page, "Leave out it-test2.opus")
    press(page, "Who is this?")
    expect(page.locator("#result .verdict")).to_have_count(2)
    press(page, "Enrol")
    said(page, "status", "in 2 recordings", beside="Enrol")
    expect(page.locator("#result .verdict")).to_have_count(0)
    expect(people(page)).to_have_text(["Allison", "Carlo", "Irina", "June"])

    enrol(page, "Twin")
    said(page, "alert", "is already enrolled as Irina")
    press(page, "Enrol anyway")
    said(page, "status", "Enrolled Twin")
    assert len(gallery.recordings("Twin")) == 2


@at_both_sizes
def test_a_near_miss_is_explained(page, client, gallery, examples, monkeypatch):
    candidates = [Candidate("Allison", 3.0, True), Candidate("June", -9.0, True)]
    monkeypatch.setattr(
        gallery, "identify", lambda *_, **__: Identification("", None, None, 2, candidates, 3.68)
    )
    visit(page, client)
    drop(page, examples / "june/fr-test1.opus")
    press(page, "Who is this?")
    close = page.get_by_text("Allison came close: the score is 3.0, and a name needs more than 3.7")
    expect(close).to_be_in_viewport()
    expect(page.get_by_role("row").nth(1)).to_contain_text("Moderate evidence for, but not enough")
    photograph(page, "close")
    del candidates[0]
    press(page, "Who is this?")
    expect(page.get_by_text("The threshold for a name is 3.7")).to_be_visible()
    assert page.get_by_text("came close").count() == 0


@at_both_sizes
def test_a_turn_plays_to_its_end_and_can_be_paused(page, client, examples, tmp_path):
    visit(page, client)
    clips = "allison/en-test1", "carlo/it-test1", "june/fr-test1"
    drop(page, write_wav(tmp_path / "talk.wav", *(Audio(examples / f"{clip}.opus", end=6) for clip in clips)))
    press(page, "Who spoke when?")
    expect(page.locator(".tracks bdi")).to_have_text(["Allison", "Carlo", "June"])
    press(page, re.compile("^Play Carlo"))
    expect(pause := button(page, re.compile("^Pause Carlo"))).to_be_in_viewport()
    expect(player := page.locator("#player")).to_be_in_viewport(ratio=1)
    photograph(page, "timeline")
    pause.click()
    assert player.evaluate("player => player.paused && player.currentTime") == pytest.approx(8, abs=3)
    player.evaluate("player => { player.currentTime = 10.5 }")
    press(page, re.compile("^Play Carlo"))
    expect(player).to_be_hidden()
    assert player.evaluate("player => player.paused && player.currentTime") == pytest.approx(12, abs=1)


@at_both_sizes
def test_play_remove_rename_and_merge(page, client, gallery):
    first, second = gallery.recordings("Carlo")
    gallery.relabel(second.id, label=MARKUP)
    visit(page, client)
    people(page).get_by_text("Carlo").click()
    expect(page.get_by_role("list", name="Recordings of Carlo")).to_contain_text(MARKUP)
    press(page, f"Play recording {first.id} of Carlo")
    expect(button(page, f"Pause recording {first.id} of Carlo")).to_be_in_viewport()
    page.wait_for_function("() => document.getElementById('player').currentTime > 0")
    assert page.locator("#player").evaluate("player => player.duration") >= first.speech_seconds
    photograph(page, "person")
    press(page, f"Remove recording {first.id} of Carlo")
    expect(page.locator("#player")).to_be_hidden()
    said(page, "status", f"Removed recording {first.id}")
    assert [one.id for one in gallery.recordings("Carlo")] == [second.id]

    page.get_by_label("New name").fill("June")
    press(page, "Rename")
    said(page, "alert", "is already enrolled", beside="Rename")
    page.get_by_label("New name").fill("Carlo Flora")
    press(page, "Rename")
    expect(people(page)).to_have_text(["Allison", "Carlo Flora", "June"])
    said(page, "status", "Renamed Carlo to Carlo Flora", beside="Rename")
    page.get_by_label("Is the same person as").fill("June")
    press(page, "Merge")
    expect(people(page)).to_have_text(["Allison", "June"])
    said(page, "status", "Merged Carlo Flora into June", beside="Merge")
    assert second.id in [one.id for one in gallery.recordings("June")]
    page.emulate_media(color_scheme="dark")
    photograph(page, "merged")

    gallery.remove("June")  # as from another tab
    press(page, "Remove June")
    expect(people(page)).to_have_text(["Allison"])
    said(page, "status", "already removed")


def test_a_hanging_request_is_cancelled_and_a_failed_refresh_is_no_failed_enrolment(
    page, client, gallery, examples
):
    visit(page, client)
    drop(page, examples / "ivrvoice/ru-test1.opus")
    held = []
    page.route("**/v1/identify", lambda route: held.append(route))
    press(page, "Who is this?")
    said(page, "status", "Listening", beside="Who is this?")
    with page.expect_event("requestfailed"):
        press(page, "Cancel")
    said(page, "status", "Cancelled", beside="Who is this?")
    held.pop().abort()

    page.route(
        "**/v1/speakers", lambda route: route.abort() if route.request.method == "GET" else route.fallback()
    )
    enrol(page, "Irina")
    expect(page.get_by_text("This list could not be refreshed")).to_be_visible()
    said(page, "status", "Enrolled Irina")
    expect(page.locator("#problem")).to_be_empty()
    page.unroute("**/v1/speakers")
    press(page, "Refresh")
    expect(people(page)).to_have_count(4)
    expect(page.get_by_text("This list could not be refreshed")).to_be_hidden()


def test_a_kiosk_shows_only_what_its_token_allows_and_can_open_a_websocket(page, echo, scoped, examples):
    page.goto(f"{scoped.base_url}/#token=k/io+sk=")
    expect(button(page, "Who is this?")).to_be_visible()
    expect(button(page, "Enrol")).to_be_hidden()
    expect(page.get_by_text("Enrolled speakers")).to_be_hidden()
    talk = """async () => {
        const { socketProtocols } = await import("./api.js");
        const socket = new WebSocket(`ws://${location.host}/v1/echo`, socketProtocols());
        socket.onopen = () => socket.send("hello");
        return new Promise((resolve) => (socket.onmessage = socket.onclose = ({ data }) => resolve(data)));
    }"""
    assert page.evaluate(talk) == "hello 3"


def test_live_names_and_a_stranger_who_becomes_a_member(page, client, examples, tmp_path):
    visit(page, client)
    press(page, "Start listening")
    expect(page.locator("#speaking")).to_have_text("Carlo")
    clips = (Audio(examples / f"{name}.opus") for name in ("june/fr-test1", "ivrvoice/ru-enrol1"))
    drop(page, write_wav(tmp_path / "talk.wav", *clips))
    press(page, "Who spoke when?")
    page.get_by_label("Is called").fill(MARKUP)
    page.get_by_label("This stranger agrees").check()
    photograph(page, "live")
    press(page, "Enrol the stranger")
    expect(page.locator(".tracks bdi")).to_have_text(["June", MARKUP])
    expect(people(page)).to_have_count(4)
    expect(button(page, "Enrol the stranger")).to_be_hidden()
    press(page, "Stop listening")
    expect(page.locator("#speaking")).to_be_empty()
