"""The commands that use a gallery, on real speech with the builtin model."""

import io
import json
import shutil
import subprocess
import sys

import pytest

from samevoice.gallery import Gallery
from samevoice.models.loading import load_model
from samevoice.models.store import save_model

CARLO, JUNE = "carlo/it-test1.opus", "june/fr-test1.opus"


def lines(printed):
    return [json.loads(line) for line in printed.out.splitlines()]


@pytest.fixture(scope="module")
def enrolled(examples, tmp_path_factory):
    path = tmp_path_factory.mktemp("enrolled") / "voices.db"
    gallery = Gallery(path, "builtin")
    gallery.enroll("Carlo", *sorted(examples.glob("carlo/*enrol*")), language="it")
    gallery.enroll("June", examples / "june/fr-enrol1.opus")
    return path


@pytest.fixture
def gallery(enrolled, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(examples)
    return shutil.copy(enrolled, tmp_path)


def test_enroll_creates_a_gallery_and_reports_the_speech(samevoice, examples, tmp_path):
    command = (
        "enroll",
        tmp_path / "new" / "g.db",
        "--speaker",
        "June",
        "--language",
        "French",
        examples / JUNE,
    )
    first, again = samevoice(*command), samevoice(*command, "--json")
    (known,) = lines(again)
    assert (first.status, again.status, known["added"], again.err) == (0, 0, False, "")
    assert 2 < known["speech_seconds"] < known["duration"]
    assert f"enrolled as June (fr), {known['speech_seconds']:.1f} s of speech in" in first.out
    assert "campplus" in first.err


def test_a_manifest_enrols_what_it_can_and_no_tests(samevoice, gallery, examples, tmp_path):
    (manifest := tmp_path / "list.csv").write_text(
        "path,speaker,language,role\n"
        f"{examples}/june/fr-enrol1.opus,June,,enrol\n"
        f"{examples}/allison/en-enrol1.opus,007,EN,enrol\n"
        "lost.wav,007,,enrol\n"
        f"{examples}/allison/es-test1.opus,007,es,test\n"
    )
    printed = samevoice("enroll", gallery, "--manifest", manifest, "--model", "builtin")
    assert printed.status == 1 and "lost.wav: no such file" in printed.err
    assert "1 added, 1 already enrolled, 1 failed" in printed.err and "leaving out 1" in printed.err
    listed = lines(samevoice("list", gallery, "--json"))
    assert [(one["speaker"], one["recordings"], one["languages"]) for one in listed] == [
        ("007", 1, ["en"]),
        ("Carlo", 3, ["it"]),
        ("June", 1, []),
    ]


def test_somebody_else_is_refused_unless_forced(samevoice, examples, tmp_path, with_campplus):
    enroll = "enroll", tmp_path / "g.db", "--speaker", "Carlo"
    samevoice(*enroll, examples / "carlo/it-enrol1.opus")
    refused = samevoice(*enroll, examples / JUNE)
    assert refused.status == 1 and f"{JUNE}: does not sound like the other recordings of Carlo" in refused.err
    forced = samevoice(*enroll, examples / JUNE, "--force")
    assert forced.status == 0 and "warning" in forced.err
    assert Gallery(tmp_path / "g.db").speakers()[0].recordings == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["enroll", JUNE],
        ["enroll", "--speaker", "June"],
        ["enroll", "--manifest", "enrol.csv", JUNE],
        ["remove"],
        ["remove", "Carlo", "June", "--recording", "1"],
        ["relabel", "1"],
        ["merge", "Carlo"],
        ["export"],
        ["identify", JUNE, "--top", "0"],
        ["identify", JUNE, "--top", "few"],
    ],
)
def test_mistaken_arguments(samevoice, gallery, arguments):
    printed = samevoice(arguments[0], gallery, *arguments[1:])
    assert (printed.status, printed.out) == (2, "")


def test_identify_prints_a_line_for_each_file_in_order(samevoice, gallery, examples, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((examples / JUNE).read_bytes())))
    printed = samevoice("identify", gallery, f"./{CARLO}", "README.md", "-", "--top", "all", "--json")
    carlo, bad, june = lines(printed)
    assert printed.status == 1 and set(bad) == {"path", "error"} and bad["path"] == "README.md"
    assert set(carlo) == {
        "path",
        "speaker",
        "language",
        "speech_seconds",
        "candidates",
        "threshold",
        "warning",
    }
    assert (carlo["path"], june["path"]) == (f"./{CARLO}", "-")
    assert [one["speaker"] for one in carlo["candidates"]] == ["Carlo", "June"]
    assert june["candidates"][0]["speaker"] == "June" and june["candidates"][0]["llr"] > 0


def test_identify_names_a_member_and_not_a_stranger(samevoice, gallery):
    printed = samevoice("identify", gallery, CARLO, "ivrvoice/ru-test1.opus", "--false-accept", "0.05")
    assert printed.status == 0
    assert [row.split()[1] for row in printed.out.splitlines()[2:]] == ["Carlo", "(unknown)"]


def test_verify_answers_in_its_exit_status(samevoice, gallery):
    accepted, rejected = (samevoice("verify", gallery, "Carlo", file, "--json") for file in (CARLO, JUNE))
    assert (accepted.status, lines(accepted)[0]["accepted"]) == (0, True)
    assert (rejected.status, lines(rejected)[0]["accepted"]) == (3, False)
    assert "rejected" in samevoice("verify", gallery, "Carlo", JUNE).out
    assert samevoice("verify", gallery, "Carlo", CARLO, "lost.wav").status == 1
    assert "nobody called 'Karl'" in samevoice("verify", gallery, "Karl", CARLO).err


@pytest.mark.parametrize(
    "arguments",
    [
        ["identify", "a.wav"],
        ["verify", "Ana", "a.wav"],
        ["list"],
        ["remove", "Ana"],
        ["rebuild"],
        ["copy", "b.db"],
        ["recordings"],
        ["rename", "Ana", "Ben"],
        ["check"],
        ["export", "--output", "out"],
    ],
)
def test_a_mistyped_gallery_creates_nothing(samevoice, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    printed = samevoice(arguments[0], "typo/voices.db", *arguments[1:])
    assert printed.status == 1 and "typo/voices.db: there is no gallery" in printed.err
    assert not list(tmp_path.iterdir())


def test_a_name_cannot_drive_the_terminal(samevoice, gallery):
    name = "[red]\x1b[2J"
    for command, *rest in (
        ["enroll", "--speaker", name, JUNE],
        ["list"],
        ["recordings"],
        ["identify", JUNE],
        ["remove", name],
    ):
        assert "[red]\\x1b[2J" in samevoice(command, gallery, *rest).out


def test_a_mistake_is_found_and_repaired(samevoice, gallery):
    assert samevoice("check", gallery).status == 0
    forced = samevoice("enroll", gallery, "--speaker", "Carlo", JUNE, "--force", "--label", "oops")
    assert forced.out.endswith("(recording 5)\n")
    twin = samevoice("enroll", gallery, "--speaker", "carlo", CARLO)
    assert "sounds like Carlo" in twin.err and "only in case from Carlo" in twin.err
    found = samevoice("check", gallery)
    assert found.status == 3 and "Carlo and carlo are probably one person" in found.out
    assert "recording 5 of Carlo is unlike their other recordings" in found.out
    assert lines(samevoice("check", gallery, "--json"))[0]["sounds_like"] == "June"

    assert "is of 'Carlo', not of 'June'" in samevoice("remove", gallery, "June", "--recording", 5).err
    (moved,) = lines(samevoice("relabel", gallery, 5, "--speaker", "June", "--language", "French", "--json"))
    assert (moved["id"], moved["speaker"], moved["language"], moved["label"]) == (5, "June", "fr", "oops")
    assert samevoice("merge", gallery, "Carlo", "carlo").status == 0
    assert samevoice("rename", gallery, "Carlo", "Carlo Flora").status == 0
    assert samevoice("remove", gallery, "Carlo Flora", "--recording", 2).out == "removed recording 2\n"
    assert [one["id"] for one in lines(samevoice("recordings", gallery, "Carlo Flora", "--json"))] == [
        1,
        3,
        6,
    ]
    assert samevoice("check", gallery).status == 0


def test_an_export_enrols_again_with_the_same_answers(samevoice, gallery, tmp_path):
    folder, fresh = tmp_path / "out", tmp_path / "fresh.db"
    assert samevoice("export", gallery, "--output", folder).out.startswith(
        "exported 4 recordings of 2 speakers"
    )
    assert "0 added, 4 already" in samevoice("enroll", gallery, "--manifest", folder / "manifest.csv").err
    assert "4 added" in samevoice("enroll", fresh, "--manifest", folder, "--model", "builtin").err
    before, after = (Gallery(one).identify(CARLO).candidates[0] for one in (gallery, fresh))
    assert (after.speaker, after.llr) == ("Carlo", pytest.approx(before.llr, abs=0.5))


def test_play_writes_a_wav_into_a_pipe_and_uses_a_player_at_a_terminal(
    samevoice, gallery, tmp_path, monkeypatch
):
    command = [sys.executable, "-m", "samevoice", "play", gallery, "4"]
    assert subprocess.run(command, capture_output=True, check=True).stdout == Gallery(gallery).wav(4)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "add > recording-4.wav" in samevoice("play", gallery, 4).err
    (player := tmp_path / "paplay").write_text(f'#!/bin/sh\n/bin/cp "$1" {tmp_path}/heard.wav\n')
    player.chmod(0o700)
    assert samevoice("play", gallery, 4).status == 0
    assert (tmp_path / "heard.wav").read_bytes() == Gallery(gallery).wav(4)


def test_copy_rebuild_and_remove_after_the_model_has_gone(samevoice, gallery, tmp_path):
    folder, copy = tmp_path / "model", tmp_path / "copy.db"
    save_model(load_model("builtin"), folder)
    assert lines(samevoice("rebuild", gallery, "--model", folder, "--json"))[0]["model"] == str(folder)
    shutil.rmtree(folder)
    assert "rebuild" in samevoice("identify", gallery, JUNE).err
    assert lines(samevoice("copy", gallery, copy, "--json")) == [{"gallery": str(copy), "speakers": 2}]
    assert samevoice("remove", copy, "Carlo").out == "removed Carlo\n"
    assert samevoice("rebuild", copy, "--model", "builtin").status == 0
    assert "1 enrolled, with the model builtin" in samevoice("list", copy).out


def test_identify_starts_without_the_heavy_libraries(gallery):
    command = [sys.executable, "-X", "importtime", "-m", "samevoice", "identify", gallery, JUNE, "--json"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in imports.splitlines()}
    assert "sqlalchemy" in loaded
    assert not loaded & {"scipy", "onnx", "langcodes", "matplotlib", "rich", "psycopg", "dask"}
