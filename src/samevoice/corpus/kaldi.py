"""Kaldi data folders: `wav.scp`, with `utt2spk`, `utt2lang`, `segments` and `text` where they exist."""

from collections.abc import Iterator
from pathlib import Path

from samevoice.corpus.fields import MAX_RECORDINGS, Entry, locate, recording_from
from samevoice.corpus.tables import open_list, row_error
from samevoice.errors import ListError

_LABEL_FILES = {"speaker": "utt2spk", "language": "utt2lang", "text": "text"}


def read_kaldi(script: Path, *, need_speaker: bool) -> Iterator[Entry]:
    folder = script.parent
    files = dict(_files(script))
    labels = {
        field: read_keyed(folder / name) for field, name in _LABEL_FILES.items() if (folder / name).exists()
    }
    if need_speaker and "speaker" not in labels:
        raise ListError(f"{folder}: has no utt2spk to name the speakers")
    segments = folder / "segments"
    spans = _segments(segments) if segments.exists() else ((name, name, {}) for name in files)
    for utterance, source, fields in spans:
        fields |= {field: table[utterance][1] for field, table in labels.items() if utterance in table}
        try:
            if source not in files:
                raise ListError(f"its recording, {source}, is not in {script.name}")
            yield utterance, recording_from(files[source], fields, need_speaker=need_speaker)
        except ListError as error:
            raise ListError(f"{folder}, utterance {utterance}: {error}") from None


def read_keyed(path: Path) -> dict[str, tuple[int, str]]:
    """The first word of each line, with the line's number and the rest of it."""
    table: dict[str, tuple[int, str]] = {}
    with open_list(path, MAX_RECORDINGS) as file:
        for number, line in enumerate(file, 1):
            if words := line.strip().split(maxsplit=1):
                key, value = words[0], "".join(words[1:])
                earlier, kept = table.setdefault(key, (number, value))
                if kept != value:
                    raise row_error(path, number, f"{key} is on line {earlier} too, with another value")
    return table


def _files(script: Path) -> Iterator[tuple[str, Path]]:
    for name, (line, written) in read_keyed(script).items():
        try:
            if written.endswith("|"):
                raise ListError("this is a shell command, which is never run; give the audio file's path")
            # Kaldi's own paths start from the folder in which the recipe runs.
            yield name, locate(written, Path(), script.parent)
        except ListError as error:
            raise row_error(script, line, error) from None


def _segments(path: Path) -> Iterator[tuple[str, str, dict[str, str]]]:
    for utterance, (line, rest) in read_keyed(path).items():
        match rest.split():
            case [source, start, end, *channel] if channel in ([], ["0"], ["1"]):
                fields = {"session": source, "start": start, "end": "" if end in ("-1", "-1.0") else end}
                yield utterance, source, fields | {"channel": str(int(channel[0]) + 1) if channel else ""}
            case _:
                raise row_error(path, line, "expected: utterance recording start end")
