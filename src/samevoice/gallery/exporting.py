"""Writes stored speech as WAV files, with a manifest that `enroll` reads."""

import csv
import io
import os
import re
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from samevoice import progress
from samevoice.audio import RATE, Speech
from samevoice.errors import GalleryError
from samevoice.gallery.repairs import recordings_of
from samevoice.gallery.results import StoredRecording
from samevoice.gallery.store import Store

MANIFEST = "manifest.csv"
WAV_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_FORMULA_SIGNS = ("=", "+", "-", "@")
_SYNCS_AT_ONCE = 32


def wav_header(size: int) -> bytes:
    """For `size` bytes of 16-bit mono samples."""
    return WAV_HEADER.pack(b"RIFF", 36 + size, b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16, b"data", size)


def wav_of(speech: Speech) -> bytes:
    return wav_header(speech.pcm.nbytes) + speech.pcm.astype("<i2", copy=False).tobytes()


def export_folder(store: Store, speaker: str | None, folder: Path) -> list[StoredRecording]:
    """A failure takes back what it wrote."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GalleryError(f"{folder}: is not an empty folder; choose a new one")

    def write(name: str, content: bytes) -> None:
        try:
            if not folder.exists():
                folder.mkdir(0o700, parents=True)
                undo.callback(folder.rmdir)
            draft = folder / f".{name}.partial"
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                undo.callback(draft.unlink, missing_ok=True)
                file.write(content)
            if name == MANIFEST:
                # The next command may well erase the originals. A disk takes many syncs as quickly as one.
                with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
                    list(threads.map(_sync, [*written, draft]))
            written.append(draft.rename(folder / name))
            undo.callback(written[-1].unlink)
        except OSError as error:
            raise GalleryError(f"{folder}: {str(error.strerror).lower()}") from None

    written: list[Path] = []
    with ExitStack() as undo:
        exported = _export(store, speaker, write)
        undo.pop_all()
    return exported


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def export_archive(store: Store, speaker: str | None, file: IO[bytes]) -> list[StoredRecording]:
    with ZipFile(file, "w") as archive:
        return _export(store, speaker, archive.writestr)


def _export(store: Store, speaker: str | None, write: Callable[[str, bytes], None]) -> list[StoredRecording]:
    """The manifest comes last, so an export that has one is whole."""
    with store.transaction() as transaction:
        listed = recordings_of(transaction, speaker)
        for one in progress.track(listed, "Exporting", len(listed)):
            write(_file_name(one), wav_of(transaction.stored_speech(one)))
    table = io.StringIO()
    rows = csv.writer(table)
    rows.writerow(["path", "speaker", "language", "recording_label", "date", "recording"])
    for one in listed:
        date = one.to_json()["date"]
        rows.writerow([_file_name(one), _text(one.speaker), one.language, _text(one.label), date, one.id])
    write(MANIFEST, table.getvalue().encode("utf-8-sig"))  # the mark tells Excel the encoding
    return listed


def _file_name(recording: StoredRecording) -> str:
    stem = "_".join(re.findall(r"\w+", recording.speaker))[:40] or "speaker"
    return f"{stem}-{recording.id}.wav"


def _text(cell: str | None) -> str | None:
    """After a tab, a spreadsheet takes no cell for a formula. Our own reader strips the tab."""
    return f"\t{cell}" if cell and cell.startswith(_FORMULA_SIGNS) else cell
