import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samevoice.corpus import manifests
from samevoice.corpus.manifests import read_entries, read_manifest
from samevoice.corpus.recording import Recording
from samevoice.errors import ListError

CLEAN = "path,speaker,language\na.wav,007,en\nb c.wav,NA,es\n"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


def write(folder, name, content=""):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        "Audio file list, by speaker\n,,\n" + CLEAN + ",,\n\n",
        CLEAN + CLEAN,
        '"File Name","Speaker ID","LANGUAGE"\n"a.wav","007","English"\n"b c.wav","NA","spa"',
        ',notes,Language,Speaker,Path,\n0,"one,\ntwo",en-US,007,a.wav,\n1,,ES,NA,b c.wav\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read_manifest(write(tmp_path, "list.csv", content)) == [
        Recording(tmp_path / "a.wav", "007", "en"),
        Recording(tmp_path / "b c.wav", "NA", "es"),
    ]


def test_every_column_is_read(tmp_path):
    text = (
        "path;speaker;role;session;text;start;end;channel\ncall.wav;Jose\u0301;Enroll;s1;hola;1,5;12.25;B\n"
    )
    assert read_manifest(write(tmp_path, "manifest.csv", text).parent) == [
        Recording(tmp_path / "call.wav", "Jos\u00e9", None, "enrol", "s1", "hola", 1.5, 12.25, 2)
    ]


def test_windows_paths_find_their_files(tmp_path):
    audio = write(tmp_path, "ana/one.wav")
    assert read_manifest(write(tmp_path, "list.csv", "path,speaker\nana\\one.wav,Ana\n"))[0].path == audio


def test_the_speaker_can_be_optional(tmp_path):
    path = write(tmp_path, "list.csv", "path\na b.wav\n")
    assert read_manifest(path, need_speaker=False) == [Recording(tmp_path / "a b.wav")]
    with pytest.raises(ListError, match="line 1: no column is headed 'speaker'"):
        read_manifest(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no header"),
        ("a.wav,Ana\n", "has no header"),
        ("path,speaker\n", "holds no recordings"),
        ("path,speaker,speaker\na,b,c\n", "line 1: two columns"),
        ("title\n\npath,speaker\na.wav,Ana\nb.wav,\n", "line 5: no speaker"),
        ("path,speaker\n,Ana\n", "line 2: no path"),
        ("path,speaker\na.wav,Smith, Ana\n", "line 2: has 3 cells"),
        ('path,speaker\na.wav,"Ana\nb.wav,Bo\n', "line 2: the quotes"),
        ("path,speaker\na.wav,Ana\na.wav,Bo\n", "line 3: line 2 gives the same recording to 'Ana'"),
        ("path,speaker,language\na.wav,Ana,Englsh\n", "line 2: 'Englsh' is not a known language"),
        ("path,speaker,role\na.wav,Ana,host\n", "line 2: the role is 'host'"),
        ("path,speaker,start\na.wav,Ana,01:30\n", "line 2: the start is '01:30'"),
        ("path,speaker,start\na.wav,Ana,nan\n", "line 2: the start is 'nan'"),
        ('path,speaker,end\na.wav,Ana,"1,234"\n', "line 2: .* thousands or decimals"),
        ("path,speaker,start,end\na.wav,Ana,5,2\n", "line 2: the end, 2 s, is not after"),
        ("path,speaker,channel\na.wav,Ana,0\n", "line 2: .* counted from 1"),
        ("path,speaker\na.wav,José\n".encode("cp1252"), "not UTF-8"),
        pytest.param(b"x" * 2**21, "a line of over a megabyte", id="endless line"),
    ],
)
def test_a_bad_table_is_refused_with_the_row_and_the_cause(tmp_path, content, message):
    with pytest.raises(ListError, match=f"list.csv.*{message}"):
        read_manifest(write(tmp_path, "list.csv", content))


def test_a_list_past_the_limit_is_refused_before_any_row_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(manifests, "MAX_RECORDINGS", 100)
    with pytest.raises(ListError, match="limit of 100 lines"):
        read_manifest(write(tmp_path, "list.csv", "path,speaker\n" + "no speaker\n" * 200))


def test_spontaneous_common_voice_has_its_audio_in_audios(tmp_path):
    clips = [f"spontaneous-speech-{locale}-1.mp3" for locale in ("sco", "hch")]
    for clip in clips:
        write(tmp_path, f"audios/{clip}")
    table = (
        f"client_id\taudio_id\taudio_file\tlanguage\nf0\t1\t{clips[0]}\tScots\nf1\t2\t{clips[1]}\tWixárika\n"
    )
    write(tmp_path, "ss-corpus-sco.tsv", table)
    write(tmp_path, "ss-reported-audios-sco.tsv", table.replace("f0", "reporter"))
    assert read_manifest(tmp_path) == [
        Recording(tmp_path / "audios" / clips[0], "f0", "sco"),
        Recording(tmp_path / "audios" / clips[1], "f1", "hch"),
    ]
    write(tmp_path, "ss-corpus-hch.tsv", table)
    with pytest.raises(ListError, match="name one of them"):
        read_manifest(tmp_path)


@pytest.mark.parametrize("given", [".", "en"])
@pytest.mark.parametrize("audio", ["clips", "audios"])
def test_no_folder_of_common_voice_becomes_a_speaker(tmp_path, audio, given):
    write(tmp_path, f"en/{audio}/1.mp3")
    write(tmp_path, "en/train.tsv", "client_id\tpath\nf0\t1.mp3\n")
    with pytest.raises(ListError, match=r"such as .*train\.tsv"):
        read_manifest(tmp_path / given)
    assert read_manifest(tmp_path / given, need_speaker=False) == [Recording(tmp_path / f"en/{audio}/1.mp3")]


def test_common_voice_has_its_audio_in_clips_and_unbalanced_quotes(tmp_path):
    write(
        tmp_path,
        "validated.tsv",
        'client_id\tpath\tsentence\tlocale\nf0\t1.mp3\t"Hi\tzh-CN\nf1\t2.mp3\tno"\ten\n',
    )
    assert read_manifest(tmp_path) == [
        Recording(tmp_path / "clips/1.mp3", "f0", "zh", text='"Hi'),
        Recording(tmp_path / "clips/2.mp3", "f1", "en", text='no"'),
    ]


def test_kaldi_segments_and_labels(tmp_path):
    audio = write(tmp_path, "a call.wav")
    write(tmp_path, "wav.scp", "call a call.wav\r\n")
    write(tmp_path, "segments", "u1 call 0 2.5\n\nu2\tcall 3 -1 1\n")
    write(tmp_path, "utt2spk", "u1 007\nu2 NA\n")
    write(tmp_path, "utt2lang", "u1 eng\n")
    write(tmp_path, "text", "u2 two words\n")
    assert read_entries(tmp_path) == [
        ("u1", Recording(audio, "007", "en", session="call", end=2.5)),
        ("u2", Recording(audio, "NA", session="call", text="two words", start=3, channel=2)),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("wav.scp", "u1 sox a.sph -t wav - | \n", "wav.scp, line 1: this is a shell command"),
        ("utt2spk", "u1 Ana\nu1 Bo\n", "utt2spk, line 2: u1 is on line 1 too"),
        ("utt2spk", "u2 Ana\n", "utterance u1: no speaker"),
        ("segments", "u1 other 0 1\n", "other, is not in wav.scp"),
        ("segments", "u1 u1 0\n", "segments, line 1: expected"),
    ],
)
def test_a_bad_kaldi_folder_is_refused(tmp_path, name, content, message):
    for file, text in {"wav.scp": "u1 a.wav\n", "utt2spk": "u1 Ana\n", name: content}.items():
        write(tmp_path, file, text)
    with pytest.raises(ListError, match=message):
        read_manifest(tmp_path)


def test_folders_by_speaker_and_language(tmp_path):
    for name in [
        "007/English/a.WAV",
        "007/cmn/day1/b.m4a",
        "007/English/._a.WAV",
        "NA/c.flac",
        "NA/notes.txt",
    ]:
        write(tmp_path, name)
    (tmp_path / "NA/back").symlink_to(tmp_path)
    assert read_manifest(tmp_path) == [
        Recording(tmp_path / "007/English/a.WAV", "007", "en"),
        Recording(tmp_path / "007/cmn/day1/b.m4a", "007", "zh", session="day1"),
        Recording(tmp_path / "NA/c.flac", "NA"),
    ]
    write(tmp_path, "NA/Englsh/d.wav")
    with pytest.raises(ListError, match="'Englsh' is not one"):
        read_manifest(tmp_path)


def test_folders_by_speaker_and_video(tmp_path):
    audio = write(tmp_path, "id1/1zcIwhmdeo4/1.wav")
    assert read_manifest(tmp_path) == [Recording(audio, "id1", session="1zcIwhmdeo4")]


@seeded
@given(
    speakers=st.lists(
        st.text("aZ07é中 ,;|\"'=<", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5
    ),
    columns=st.permutations(["path", "Speaker", "notes"]),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_name_survives_any_dialect(
    tmp_path_factory, speakers, columns, delimiter, ending, quoting, encoding
):
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writeheader()
    writer.writerows({"path": f"{n}.wav", "Speaker": name, "notes": name} for n, name in enumerate(speakers))
    path = write(tmp_path_factory.getbasetemp(), "dialect.csv", text.getvalue().encode(encoding))
    assert [one.speaker for one in read_manifest(path)] == speakers


@seeded
@given(
    st.integers(0, 60),
    st.integers(0, 8),
    st.binary(max_size=6) | st.text(',;"\r\n\0-1', max_size=4).map(str.encode),
)
def test_damage_gives_recordings_or_a_list_error(tmp_path_factory, position, removed, inserted):
    whole = b"path,speaker,language,start\na.wav,Ana,en,1\nb.wav,Bo,es,2\n"
    path = write(
        tmp_path_factory.getbasetemp(),
        "damaged.csv",
        whole[:position] + inserted + whole[position + removed :],
    )
    try:
        assert all(one.speaker and one.start >= 0 for one in read_manifest(path))
    except ListError as error:
        assert str(error).startswith(str(path))
