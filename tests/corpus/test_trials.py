import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samevoice.corpus import trials as module
from samevoice.corpus.names import match_names
from samevoice.corpus.scores import score_text
from samevoice.corpus.trials import read_enrolments, read_trials
from samevoice.errors import ListError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("trials") / "trials.txt"

    def save(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return save


def listed(trials):
    pairs = zip(trials.enrolment_of, trials.test_of, trials.target.tolist(), strict=True)
    return [(trials.enrolments[enrolment], trials.tests[test].name, key) for enrolment, test, key in pairs]


@pytest.mark.parametrize(
    "text",
    [
        "007 a target\n007 NA nontarget\n",
        "\ufeff007  a\tTarget\r\n\r\n007 NA\tNontarget",
        "1 007 a\n0 007 NA\n",
        "1,007,a,,\n,,\n0,007,NA,,\n",
        "007;a;TRUE\n007;NA;FALSE\n",
        "modelid\tsegmentid\tside\ttargettype\tgender\n007\ta\ta\ttarget\tf\n007\tNA\ta\tnontarget\tf\n",
        "My trials\n\nLabel;Test;Enroll\n1;a;007\n;;\n0;NA;007\n",
        "enrol test label\n007 a 1\n007 NA 0\n",
    ],
)
def test_every_form_gives_the_same_trials(saved, text):
    assert listed(read_trials(saved(text))) == [("007", "a", True), ("007", "NA", False)]


def test_numbers_as_names_are_told_from_the_key(saved):
    assert listed(read_trials(saved("1 5 0\n2 5 1\n"))) == [("1", "5", False), ("2", "5", True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "holds no trials"),
        ("enrol,test\n", "holds no trials"),
        ("1 5 0\n0 5 1\n", "the first column or the last"),
        ("a b c\n", "starts with 'a b c'"),
        ("a b target\n\na c maybe\n", "line 3: the key is 'maybe'"),
        ("a b target\na c\n", "line 2: has 2 fields"),
        ("enrol,test\na,\n", "line 2: a trial needs both"),
        ("a b target\na b nontarget\n", "'a b' is listed as both"),
        ("a \x1b[2Jb target\n", "control character"),
        ("modelid,segmentid,side\na,b,c\n", "the channel is 'c'"),
    ],
)
def test_a_bad_list_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(ListError, match=f"trials.txt.*{message}"):
        read_trials(saved(text))


def test_a_list_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(module, "MAX_TRIALS", 100)
    with pytest.raises(ListError, match="limit of 100 lines"):
        read_trials(saved("a b target\n" * 200))


@pytest.mark.parametrize("text", ["m a b\nn c\n", "modelid\tsegmentid\nm\ta\nn\tc\nm\tb\n"])
def test_enrolments_of_several_recordings(saved, text):
    assert read_enrolments(saved(text)) == {"m": [("a", ""), ("b", "")], "n": [("c", "")]}


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("1 a b\n0 a c\n", "a b 1.50000\na c -2.00000\n"),
        (
            "modelid\tsegmentid\tside\nm\ts\ta\nm\ts\tb\n",
            "modelid\tsegmentid\tside\tLLR\nm\ts\ta\t1.50000\nm\ts\tb\t-2.00000\n",
        ),
    ],
)
def test_scores_take_the_form_of_their_list(saved, text, written):
    assert "".join(score_text(read_trials(saved(text)), np.array([1.5, -2]), "LLR")) == written


def test_names_stay_text_in_a_spreadsheet(saved):
    text = "".join(score_text(read_trials(saved('=1+1 a,"b target\n')), np.array([-2.0]), "LLR", as_csv=True))
    assert list(csv.reader(text.splitlines())) == [["enrol", "test", "LLR"], ["'=1+1", 'a,"b', "-2.00000"]]


def test_names_match_the_ends_of_paths_only_when_that_is_clear():
    known = [["/data/id1/a.wav"], ["/data/id2/a.wav"], ["u3", "/data/id2/b.1.flac"], ["b.1"]]
    wanted = {"id1/a.wav": 0, "id2\\a": 1, "./b.1.flac": 2, "u3": 2, "b.1": 3}
    assert match_names(wanted, known, "x.npz") == wanted
    with pytest.raises(ListError, match=r"'a' could be /data/id1/a\.wav or /data/id2/a\.wav"):
        match_names(["a"], known, "x.npz")
    with pytest.raises(ListError, match=r"nothing for 'd1/a\.wav', nor for 1 more"):
        match_names(["d1/a.wav", "z"], known, "x.npz")


names = st.text("az07/._é-", min_size=1, max_size=6).map("n{}".format)


@seeded
@given(
    st.dictionaries(st.tuples(names, names), st.booleans(), min_size=1, max_size=8),
    st.sampled_from([" ", "\t", ",", ";"]),
    st.booleans(),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_list_is_read_back(saved, keys, delimiter, voxceleb, encoding):
    rows = [
        [str(int(key)), *pair] if voxceleb else [*pair, "target" if key else "nontarget"]
        for pair, key in keys.items()
    ]
    trials = read_trials(saved("\r\n".join(map(delimiter.join, rows)), encoding))
    assert listed(trials) == [(*pair, key) for pair, key in keys.items()]


@seeded
@given(
    st.lists(st.sampled_from(["a", "1", "target", "enrol", "test", " ", ",", "\t", '"', "\n", "\0"])).map(
        "".join
    )
)
def test_any_text_gives_trials_or_a_list_error(saved, text):
    try:
        trials = read_trials(saved(text))
    except ListError as error:
        assert "trials.txt" in str(error)
    else:
        assert len(trials.enrolment_of) == len(trials.test_of) > 0
