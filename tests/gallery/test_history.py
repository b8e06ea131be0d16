"""Any sequence of changes, through two connections, gives what a dictionary of recordings would."""

import random

import pytest
from tiny_voices import voice

from samevoice.gallery import Entry, UnknownSpeaker, blobs


@pytest.mark.parametrize("seed", range(3))
def test_random_histories_match_a_dictionary(seed, connect, location, shelf, kind, new_location):
    rng = random.Random(seed)
    handles = [connect(location), connect(location)]
    handles[0].enroll("a", voice("a"))
    expected, model = {"a": {("a", 0)}}, shelf["tiny"]
    origins = {blobs.speech_digest(voice(who, take)): (who, take) for who in "abcd" for take in range(4)}
    weights = {
        "enroll": 7,
        "bulk": 3,
        "remove": 2,
        "drop": 3,
        "merge": 3,
        "relabel": 2,
        "rebuild": 2,
        "move": 1,
    }

    for _ in range(40):
        gallery, (name, other) = rng.choice(handles), rng.sample("abcd", 2)
        (action,) = rng.choices(list(weights), list(weights.values()))
        if action == "enroll":
            clip = name, rng.randrange(4)
            assert gallery.enroll(name, voice(*clip), force=True)[0].added == (
                clip not in expected.get(name, ())
            )
            expected.setdefault(name, set()).add(clip)
        elif action == "bulk":
            clips = [(rng.choice("abcd"), rng.randrange(4)) for _ in range(4)]
            assert all(gallery.enroll_many((Entry(clip[0], voice(*clip)) for clip in clips), force=True))
            for clip in clips:
                expected.setdefault(clip[0], set()).add(clip)
        elif action in ("remove", "drop", "merge", "relabel") and name not in expected:
            with pytest.raises(UnknownSpeaker):
                gallery.remove(name)
        elif action == "remove":
            gallery.remove(name, compact=rng.random() < 0.3)
            del expected[name]
        elif action == "merge":
            gallery.merge(other, name) if other in expected else gallery.rename(name, other)
            expected.setdefault(other, set()).update(expected.pop(name))
        elif action in ("drop", "relabel"):
            chosen = rng.choice(gallery.recordings(name))
            if action == "drop":
                gallery.remove_recordings(chosen.id, compact=False)
            else:
                gallery.relabel(chosen.id, speaker=other)
                expected.setdefault(other, set()).add(origins[chosen.digest])
            expected[name].remove(origins[chosen.digest])
            expected = {who: clips for who, clips in expected.items() if clips}
        elif action == "rebuild":
            model = shelf[rng.choice(["tiny", "other"])]
            gallery.rebuild(model.name)
        else:
            gallery.copy(destination := new_location(kind))
            handles = [connect(destination), connect(destination)]

        reader, probe = rng.choice(handles), model.represent(voice(name, 9))
        assert {one.name: one.recordings for one in reader.speakers()} == {
            who: len(clips) for who, clips in expected.items()
        }
        direct = {}
        for who, clips in expected.items():
            voiceprint = model.voiceprint(
                [(model.represent(voice(*clip), enrolling=True), None) for clip in clips]
            )
            direct[who] = model.score([probe], model.batch([voiceprint]))[0, 0]
        found = reader.identify(voice(name, 9), top=None)
        assert {one.speaker: one.llr for one in found.candidates} == pytest.approx(direct, abs=1e-4)
