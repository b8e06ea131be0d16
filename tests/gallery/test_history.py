"""Any sequence of changes, through two connections, gives what a dictionary of recordings would."""

import random

import pytest
from tiny_voices import voice

from samevoice.gallery import Entry, UnknownSpeaker


@pytest.mark.parametrize("seed", range(3))
def test_random_histories_match_a_dictionary(seed, connect, location, shelf, kind, new_location):
    rng = random.Random(seed)
    handles = [connect(location), connect(location)]
    handles[0].enroll("a", voice("a"))
    expected, model = {"a": {0}}, shelf["tiny"]

    for _ in range(40):
        gallery, name = rng.choice(handles), rng.choice("abcd")
        action = rng.choices(["enroll", "bulk", "remove", "rebuild", "move"], [8, 3, 4, 2, 1])[0]
        if action == "enroll":
            take = rng.randrange(4)
            assert gallery.enroll(name, voice(name, take))[0].added == (take not in expected.get(name, ()))
            expected.setdefault(name, set()).add(take)
        elif action == "bulk":
            rows = [(rng.choice("abcd"), rng.randrange(4)) for _ in range(4)]
            assert all(gallery.enroll_many(Entry(who, voice(who, take)) for who, take in rows))
            for who, take in rows:
                expected.setdefault(who, set()).add(take)
        elif action == "remove" and expected.pop(name, None):
            gallery.remove(name, compact=rng.random() < 0.3)
        elif action == "remove":
            with pytest.raises(UnknownSpeaker):
                gallery.remove(name)
        elif action == "rebuild":
            model = shelf[rng.choice(["tiny", "other"])]
            gallery.rebuild(model.name)
        else:
            gallery.copy(destination := new_location(kind))
            handles = [connect(destination), connect(destination)]

        reader, probe = rng.choice(handles), model.represent(voice(name, 9))
        assert {one.name: one.recordings for one in reader.speakers()} == {
            who: len(takes) for who, takes in expected.items()
        }
        direct = {}
        for who, takes in expected.items():
            voiceprint = model.voiceprint(
                [(model.represent(voice(who, take), enrolling=True), None) for take in takes]
            )
            direct[who] = model.score([probe], model.batch([voiceprint]))[0, 0]
        found = reader.identify(voice(name, 9), top=None)
        assert {one.speaker: one.llr for one in found.candidates} == pytest.approx(direct, abs=1e-4)
        assert found.speaker == (name if name in expected else None)
