import toy_languages as toy

from samevoice.background import sampling
from samevoice.background.sampling import sample_of


def test_a_sample_stops_at_enough_frames_and_recordings_whatever_the_order(toy_folder, monkeypatch):
    corpus = toy.background(toy_folder)
    assert list(sample_of(corpus)) == corpus
    monkeypatch.setattr(sampling, "_FRAMES", 3000)
    monkeypatch.setattr(sampling, "_RECORDINGS", 2)
    sample = sample_of(corpus)
    assert 3000 <= sum(sample.values()) < 3000 + max(sample.values())
    assert {one.language for one in sample} == {"eo", "ia"}
    assert sample_of(corpus[::-1]) == sample != sample_of(corpus, seed=1)
    monkeypatch.setattr(sampling, "_RECORDINGS", 40)
    assert len(sample_of(corpus)) == 40
