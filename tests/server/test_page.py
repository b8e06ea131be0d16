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
from samevoice.gallery import Gallery

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
MARKUP = "<img src=x onerror=alert(1)> 李/雷"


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
def page(browser):
    """A page that must raise no error, break no content policy and ask no other host for anything."""
    opened, faults = browser.new_page(viewport={"width": 1100, "height": 700}), []
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    opened.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    yield opened
    opened.close()
    assert faults == []


def token_of(client):
    return client.headers["Authorization"].split()[1]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def photograph(page, name):
    if folder := os.environ.get("SAMEVOICE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def test_sign_in_enrol_and_remove_on_a_new_gallery(page, serve, tmp_path, examples):
    client = serve(gallery := Gallery(tmp_path / "new.db", "builtin"))
    page.goto(str(client.base_url))
    page.get_by_label("Token").fill("wrong")
    press(page, "Open")
    expect(page.get_by_role("alert")).to_have_text("The server does not accept that token.")
    photograph(page, "sign-in")
    page.get_by_label("Token").fill(token_of(client))
    press(page, "Open")
    expect(page.get_by_text("Nobody yet.")).to_be_visible()
    expect(page.get_by_role("button", name="Who is this?")).to_be_disabled()
    photograph(page, "empty")

    page.locator("#file").set_input_files(examples / "june/fr-enrol1.opus")
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("Language").fill("French")
    press(page, "Enrol")
    assert page.locator("[type=checkbox]:invalid").count() == 1
    page.get_by_label("This person agrees").check()
    press(page, "Enrol")
    expect(page.get_by_role("status")).to_contain_text(f"Enrolled {MARKUP} with")
    assert [(one.name, one.languages) for one in gallery.speakers()] == [(MARKUP, ["fr"])]
    for action in "Who spoke when?", "Who is this?":
        press(page, action)
        expect(page.get_by_role("cell", name=MARKUP).first).to_be_visible()
        assert page.locator("main img").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    photograph(page, "phone")

    page.once("dialog", lambda dialog: dialog.accept())
    press(page, f"Remove {MARKUP}")
    expect(page.get_by_text("Nobody yet.")).to_be_visible()
    assert gallery.speakers() == []


def test_identify_from_the_microphone(page, client):
    page.goto(f"{client.base_url}/#token={token_of(client)}")
    expect(page.get_by_role("listitem")).to_have_count(3)
    assert "token" not in page.url
    press(page, "Record")
    expect(page.get_by_role("timer")).to_have_text(re.compile("00:(0[5-9]|[1-5])"))
    photograph(page, "recording")
    press(page, "Stop")
    press(page, "Who is this?")
    expect(page.get_by_role("heading", name="This is Carlo")).to_be_visible()
    expect(page.get_by_role("row").nth(1)).to_contain_text(re.compile("Carlo.* evidence for"))
    expect(page.get_by_role("row").last).to_contain_text("evidence against")
    photograph(page, "identified")


def test_drop_a_bad_file_and_then_a_conversation(page, client, examples, tmp_path):
    def drop(path):
        transfer = page.evaluate_handle(
            """([name, text]) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([Uint8Array.from(text, (char) => char.charCodeAt())], name));
                return transfer;
            }""",
            [path.name, path.read_bytes().decode("latin-1")],
        )
        page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})

    page.goto(f"{client.base_url}/#token={token_of(client)}")
    expect(page.get_by_role("listitem")).to_have_count(3)
    drop(examples / "manifest.csv")
    press(page, "Who is this?")
    expect(page.get_by_role("alert")).to_contain_text("manifest.csv: cannot be decoded")

    clips = "allison/en-test1", "carlo/it-test1", "june/fr-test1", "carlo/it-test2"
    drop(write_wav(tmp_path / "talk.wav", *(Audio(examples / f"{clip}.opus", end=6) for clip in clips)))
    press(page, "Who spoke when?")
    expect(page.locator(".tracks bdi")).to_have_text(["Allison", "Carlo", "June"])
    page.get_by_role("button", name="Play from").last.click()
    assert page.locator("#player").evaluate("player => player.currentTime") > 17
    photograph(page, "timeline")
