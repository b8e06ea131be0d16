import numpy as np
import toy_languages as toy

from samevoice.language.recogniser import STATIC, phone_frames
from samevoice.language.segments import segment


def test_boundaries_fall_where_the_phones_change():
    speech, _, planted = toy.say("ana", "eo", 0, words=20)
    starts, ends = segment(phone_frames(speech)[:, :STATIC], speech.active)
    assert np.mean(np.abs(starts[:, None] - planted).min(axis=0) <= 2) > 0.85
    assert len(starts) < 1.3 * len(planted)
    assert (
        np.concatenate(list(map(np.arange, starts, ends))).tolist() == np.flatnonzero(speech.active).tolist()
    )


def test_no_segment_is_too_short_for_a_phone():
    rng = np.random.default_rng(0)
    for _ in range(50):
        active = rng.random(120) < 0.9
        starts, ends = segment(rng.normal(size=(120, 4)), active)
        assert (ends - starts).min() >= 3
        assert all(active[start:end].all() for start, end in zip(starts, ends, strict=True))
