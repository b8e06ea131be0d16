"""What every command shares: its arguments, and how it reports faults of the machine."""

import errno
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import typer.core

from samevoice.cli import main


def test_wildcards_are_expanded_on_windows(examples, tmp_path, monkeypatch):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    command = ["embed", "--model", "builtin", "--output", tmp_path / "x.npz", examples / "june/*test*.opus"]
    monkeypatch.setattr(sys, "argv", ["samevoice", *map(str, command)])
    with pytest.raises(SystemExit, match="0"):
        main()
    names = sorted(Path(path).name for path in np.load(tmp_path / "x.npz")["paths"])
    assert names == ["fr-test1.opus", "fr-test2.opus"]


def test_no_memory_is_one_line(samevoice, tmp_path, monkeypatch):
    monkeypatch.setattr("samevoice.embed", lambda *_, **__: np.empty(2**60, np.uint8))
    printed = samevoice("embed", "a.wav", "--model", "builtin", "--output", tmp_path / "x.npz")
    assert printed.status == 1
    assert printed.err.startswith("error: out of memory (Unable to allocate")


def test_a_library_that_cannot_be_mapped_is_one_line(samevoice, tmp_path, monkeypatch):
    def short_of_address_space(*_, **__):
        raise ImportError("libxcb.so: failed to map segment from shared object")

    monkeypatch.setattr("samevoice.embed", short_of_address_space)
    printed = samevoice("embed", "a.wav", "--model", "builtin", "--output", tmp_path / "x.npz")
    assert printed.status == 1
    assert "libxcb.so: failed to map segment from shared object); is memory short" in printed.err


def test_a_full_disk_names_the_output(samevoice, examples, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    clip, output = examples / "june/fr-test1.opus", tmp_path / "x.npz"
    printed = samevoice("embed", clip, "--model", "builtin", "--output", output)
    assert (printed.status, printed.err) == (1, f"error: {output}: No space left on device\n")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("variable", "command"),
    [
        ("SAMEVOICE_MODELS", "models pull campplus --url http://127.0.0.1:1/never-asked"),
        ("SAMEVOICE_CACHE", "train gmm-ubm --manifest {examples} --output {folder}/model"),
    ],
)
def test_a_read_only_home_names_the_way_out(samevoice, examples, tmp_path, monkeypatch, variable, command):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv(variable, str(home / "samevoice"))
    monkeypatch.setattr(os, "access", lambda path, _: path != home)  # permissions would not stop root
    printed = samevoice(*(word.format(examples=examples, folder=tmp_path) for word in command.split()))
    assert printed.status == 1
    assert f"{home} is read-only; set {variable}" in printed.err


def test_a_damaged_archive_is_named(samevoice, tmp_path):
    archive, trials = tmp_path / "x.npz", tmp_path / "trials.txt"
    np.savez(archive, paths=["a", "b"], embeddings=np.ones((2, 1000)))
    archive.write_bytes(archive.read_bytes().replace(b"(2, 1000)", b"(2, 1000("))
    trials.write_text("a b\n")
    printed = samevoice("score", trials, "--embeddings", archive)
    assert printed.status == 1
    assert f"{archive}: is damaged" in printed.err
