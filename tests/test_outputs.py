import shutil

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure

from samevoice import SamevoiceError, embed
from samevoice.conversation import Timeline, Turn
from samevoice.conversation.picture import draw
from samevoice.corpus.scores import score_text
from samevoice.corpus.trials import read_trials
from samevoice.outputs import EMBEDDINGS, PICTURE, SCORES, check_output, writing

TIMELINE = Timeline("talk.wav", [Turn(0, 2, "Ana", True, "es", 5.0)])


@pytest.mark.parametrize("precious", ["examples/june/fr-test1.opus", "tests/gallery/stored/format-1.db"])
@pytest.mark.parametrize(
    "command",
    [
        "score none.txt --output kept",
        "embed none.wav --output kept.npz",
        "evaluate none.csv --report kept.html",
        "timeline none.db none.wav --picture kept.png",
    ],
)
def test_commands_refuse_before_they_look_at_their_inputs(
    samevoice, examples, tmp_path, monkeypatch, command, precious
):
    monkeypatch.chdir(tmp_path)
    *arguments, name = command.split()
    shutil.copy(examples.parent / precious, name)
    printed = samevoice(*arguments, name)
    assert printed.status == 1
    assert f"{name}: would be overwritten" in printed.err
    assert f"{name} is not a folder" in samevoice(*arguments, f"{name}/{name}").err
    assert (tmp_path / name).read_bytes() == (examples.parent / precious).read_bytes()


@pytest.mark.parametrize("as_csv", [False, True])
@pytest.mark.parametrize(
    "listed",
    [
        'a,1 "b target\nc d nontarget\n',
        '"Lee, Ana",b c,target\nc,d,nontarget\n',
        "é a\tb\nc\td\n",
        "a;b\nc;d\n",
        "Model ID|Segment ID|Side\n1|x|a\n1|x|b\n",
    ],
)
def test_scores_in_every_form_are_replaced_and_their_lists_are_not(tmp_path, listed, as_csv):
    trials, scores = tmp_path / "trials", tmp_path / "scores"
    trials.write_text(listed, encoding="utf-8")
    for heading in ("LLR", "similarity", "LLR"):
        text = "".join(score_text(read_trials(trials), np.array([-12.5, 0.25]), heading, as_csv=as_csv))
        with writing(scores, SCORES) as draft:
            draft.write_text(text, encoding="utf-8")
        assert scores.read_text(encoding="utf-8") == text
    with pytest.raises(SamevoiceError, match="is not a file of scores"):
        check_output(trials, SCORES)


@pytest.mark.parametrize(
    "text",
    ["utt rec 0.00000 1.50000\n", "path,speaker,end\na,Ana,1.50000\n", "a b 0.50000\nmy notes", "\n"],
)
def test_text_that_resembles_scores_is_kept(tmp_path, text):
    (tmp_path / "kept").write_text(text)
    with pytest.raises(SamevoiceError, match="is not a file of scores"):
        check_output(tmp_path / "kept", SCORES)


def test_empty_and_long_files_of_scores_are_replaced_through_a_link(tmp_path):
    (tmp_path / "scores").touch()
    (tmp_path / "link").symlink_to("scores")
    for text in ("enrolment test 0.50000\n" * 50_000, "a b 1.00000\n"):
        with writing(tmp_path / "link", SCORES) as draft:
            draft.write_text(text)
        assert (tmp_path / "scores").read_text() == text


def test_embeddings_replace_only_an_archive_from_embed(examples, tmp_path):
    found = embed([examples / "june/fr-test1.opus"], "builtin")
    embed([], "builtin").save(tmp_path / "ours.npz")
    found.save(tmp_path / "ours.npz")
    assert np.load(tmp_path / "ours.npz")["paths"].tolist() == found.paths
    np.savez(tmp_path / "theirs.npz", paths=["a"], embeddings=np.ones((1, 3)))
    with pytest.raises(SamevoiceError, match=EMBEDDINGS.name):
        found.save(tmp_path / "theirs.npz")


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_picture_replaces_only_a_timeline(tmp_path, suffix):
    ours, theirs = tmp_path / f"ours.{suffix}", tmp_path / f"theirs.{suffix}"
    with rc_context({"savefig.dpi": 50, "savefig.bbox": "tight", "pdf.compression": 0}):
        draw(TIMELINE, ours)
    first = ours.read_bytes()
    draw(Timeline("other.wav", TIMELINE.turns), ours)
    assert ours.read_bytes() != first
    figure = Figure(figsize=(11, 1.6))
    figure.subplots().grid()
    figure.savefig(theirs)
    with pytest.raises(SamevoiceError, match=PICTURE.name):
        draw(TIMELINE, theirs)
