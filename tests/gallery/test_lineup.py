import numpy as np
import pytest
from tiny_voices import voice

from samevoice.errors import GalleryError
from samevoice.gallery import Entry, Failure, Gallery, Lineup, UnknownSpeaker
from samevoice.models.model import Voiceprint


@pytest.fixture
def kind():
    """Decisions do not depend on the database."""
    return "sqlite"


def test_names_a_member_and_not_a_stranger(gallery):
    found = gallery.identify(voice("ben", 9))
    assert (found.path, found.speaker, found.speech_seconds) == ("ben-9.wav", "Ben", 2.0)
    assert [one.speaker for one in found.candidates] == ["Ben", "Ana"]
    assert gallery.identify(voice("cy")).speaker is None


def test_the_threshold_follows_the_size_of_the_gallery_and_the_rate(gallery):
    model = gallery.model
    assert gallery.identify(voice("ana"), false_accept=0.001).threshold == model.threshold(2, 0.001)
    assert gallery.verify("Ana", voice("ana"), false_accept=0.001).threshold == model.threshold(1, 0.001)
    assert gallery.identify(voice("ana"), false_accept=1e-9).speaker is None


def test_verify_is_true_only_for_the_speaker(gallery):
    assert gallery.verify("Ana", voice("ana"))
    assert not gallery.verify("Ana", voice("ben"))
    assert [bool(one) for one in gallery.verify_many("Ben", [voice("ben"), b"", voice("ana")])] == [
        True,
        False,
        False,
    ]
    for name in ("Al", "Anabel", "Zoe"):
        with pytest.raises(UnknownSpeaker, match=name):
            gallery.verify(name, voice("ana"))


def test_the_top_few_are_the_start_of_the_whole_ranking(gallery):
    gallery.enroll_many(
        (Entry(name, voice(name[0])) for name in ["c2", "c1", "c3", "d", "e", "f"]), force=True
    )
    ranking = gallery.identify(voice("c", 1), top=None).candidates
    assert [one.speaker for one in ranking[:3]] == ["c1", "c2", "c3"]
    assert [one.llr for one in ranking] == sorted((one.llr for one in ranking), reverse=True)
    for top in range(1, 10):
        assert gallery.identify(voice("c", 1), top=top).candidates == ranking[:top]
    with pytest.raises(GalleryError, match="at least 1"):
        gallery.identify(voice("c"), top=0)


def test_ranking_a_large_gallery_agrees_with_sorting(shelf):
    model, vectors = shelf["tiny"], np.random.default_rng(0).normal(size=(20_000, 160)).astype(np.float32)
    batch = model.batch([Voiceprint({"vector": vector}, 2, 8000) for vector in vectors])
    lineup, probe = (
        Lineup(model, [f"{row:05}" for row in range(len(vectors))], batch),
        model.represent(voice("a")),
    )
    expected = np.argsort(vectors @ probe.arrays["embedding"])[::-1]
    for top in (1, 5):
        assert [int(one.speaker) for one in lineup.rank(probe, top)] == expected[:top].tolist()


def test_a_result_does_not_depend_on_its_batch(gallery):
    first, bad, last = gallery.identify_many(iter([voice("ana"), "missing.wav", voice("cy")]))
    assert bad == Failure("missing.wav", "no such file or directory")
    assert (first, last) == (gallery.identify(voice("ana")), gallery.identify(voice("cy")))


def test_match_scores_every_speaker(gallery):
    names, scores, threshold = gallery.match(
        [gallery.model.represent(voice(who)) for who in ("ben", "cy", "ana")]
    )
    assert names == ["Ana", "Ben"]
    np.testing.assert_array_equal(scores > threshold, [[False, True], [False, False], [True, False]])
    assert gallery.match([]).scores.shape == (0, 2)


def test_an_emptied_gallery_knows_nobody(gallery):
    gallery.remove("Ana", "Ben")
    found = gallery.identify(voice("ana"))
    assert (found.speaker, found.candidates) == (None, [])


def test_a_similarity_is_not_passed_off_as_a_likelihood_ratio(gallery):
    gallery.rebuild("bare")
    found = gallery.identify(voice("ana"), top=1).to_json()
    assert (found["speaker"], found["threshold"]) == (None, None)
    assert found["candidates"] == [{"speaker": "Ana", "llr": None, "similarity": pytest.approx(1, abs=0.02)}]
    assert not gallery.verify("Ana", voice("ana"))


def test_one_person_under_two_names_is_still_named(examples, tmp_path, with_campplus):
    gallery = Gallery(tmp_path / "g.db", "campplus")
    for name in ("Carlo", "C. Flora"):
        gallery.enroll(name, examples / "carlo/it-enrol1.opus", force=True)
    gallery.enroll("June", examples / "june/fr-enrol1.opus")
    found = gallery.identify(examples / "carlo/it-test1.opus")
    assert found.speaker in ("Carlo", "C. Flora")
    verified = gallery.verify(found.speaker, examples / "carlo/it-test1.opus")
    assert verified and verified.claim == found.candidates[0]
