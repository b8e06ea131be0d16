"""Reads a list of recordings in any of the forms that people keep them in."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from samevoice.corpus import common_voice
from samevoice.corpus.fields import MAX_RECORDINGS, Entry, locate, recording_from
from samevoice.corpus.folders import read_folder
from samevoice.corpus.kaldi import read_kaldi
from samevoice.corpus.recording import Recording
from samevoice.corpus.tables import find_header, open_list, read_rows, row_error
from samevoice.errors import ListError

# Where a table has several headings for one column, the first here wins.
_COLUMNS = {
    "path": [
        "path",
        "filepath",
        "audiopath",
        "audiofilepath",
        "audiofile",
        "file",
        "filename",
        "wav",
        "audio",
    ],
    "speaker": ["speaker", "speakerid", "speakername", "clientid", "subjectid", "spk", "spkid"],
    "language": ["language", "languagecode", "lang", "locale"],
    "role": ["role"],
    "session": ["session", "sessionid"],
    "text": ["text", "sentence", "transcript", "transcription"],
    "label": ["recordinglabel"],
    "start": ["start"],
    "end": ["end"],
    "channel": ["channel"],
    "id": ["segmentid", "utterance", "utteranceid", "id"],
}
_INDEX_FILES = ("manifest.csv", "wav.scp", "validated.tsv", "ss-corpus-*.tsv")

Corpus = str | os.PathLike[str] | Sequence[Recording]


def recordings_of(corpus: Corpus, *, need_speaker: bool = True) -> Sequence[Recording]:
    return (
        read_manifest(corpus, need_speaker=need_speaker) if isinstance(corpus, str | os.PathLike) else corpus
    )


def read_manifest(path: str | os.PathLike[str], *, need_speaker: bool = True) -> list[Recording]:
    """The recordings in a table, a Kaldi or Common Voice folder, or a tree of `speaker/language/file`.

    No audio is opened. A row that is repeated counts once.
    """
    return list(dict.fromkeys(recording for _, recording in read_entries(path, need_speaker=need_speaker)))


def read_entries(path: str | os.PathLike[str], *, need_speaker: bool = True) -> list[Entry]:
    """As `read_manifest`, with each recording's name: its utterance ID, or else its path as listed."""
    path = Path(path)
    if path.is_dir():
        path = _index_of(path)
    read = _read_tree if path.is_dir() else read_kaldi if path.suffix == ".scp" else _read_table
    entries = list(read(path, need_speaker=need_speaker))
    if not entries:
        raise ListError(f"{path}: holds no recordings")
    return entries


def _index_of(folder: Path) -> Path:
    """The file that lists a folder's recordings, or else the folder."""
    for pattern in _INDEX_FILES:
        if found := sorted(folder.glob(pattern)):
            if len(found) > 1:
                raise ListError(f"{folder}: holds both {found[0].name} and {found[1].name}; name one of them")
            return found[0]
    return folder


def _read_tree(root: Path, *, need_speaker: bool) -> Iterator[Entry]:
    entries = list(read_folder(root, need_speaker=need_speaker))
    table = common_voice.table_of(one.path for _, one in entries)
    if table and need_speaker:
        raise ListError(f"{root}: Common Voice names its speakers in tables; give one, such as {table}")
    return ((name, Recording(one.path) if table else one) for name, one in entries)


def _read_table(path: Path, *, need_speaker: bool) -> Iterator[Entry]:
    with open_list(path, MAX_RECORDINGS) as file:
        header = find_header(file, path, _COLUMNS)
        if header is None:
            raise ListError(f"{path}: has no header; the first row should be like path,speaker,language")
        for name in ["path", "speaker"] if need_speaker else ["path"]:
            if name not in header.positions:
                raise row_error(path, header.line, f"no column is headed {name!r}")
        is_common_voice = "clientid" in header.headings
        folders = common_voice.audio_folders(path) if is_common_voice else [path.parent]
        # Its sentences have quotes that are never closed.
        quotes = header.quoted or not (is_common_voice and header.delimiter == "\t")
        owners: dict[object, tuple[int, str | None]] = {}
        for line, cells in read_rows(file, path, header, quotes=quotes):
            fields = {name: cells[position].strip() for name, position in header.positions.items()}
            if is_common_voice:
                fields["language"] = common_voice.clip_language(fields.get("language", ""), fields["path"])
            try:
                one = recording_from(locate(fields["path"], *folders), fields, need_speaker=need_speaker)
            except ListError as error:
                raise row_error(path, line, error) from None
            earlier, owner = owners.setdefault(
                (one.path, one.start, one.end, one.channel), (line, one.speaker)
            )
            if owner != one.speaker:
                raise row_error(path, line, f"line {earlier} gives the same recording to {owner!r}")
            yield fields.get("id") or fields["path"], one
