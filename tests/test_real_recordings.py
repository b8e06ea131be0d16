"""The main job on recordings as people make them, with each ready model."""

import json
import re

import numpy as np
import pytest
import soundfile
from awkward import RATE, clip, distant, hold_music, joined, room_tone, silence

from samevoice import Audio, AudioError, Gallery, SeveralVoices, UnknownSpeaker, compare, timeline
from samevoice.audio.speech import Speech, to_pcm
from samevoice.gallery import blobs

ALLISON, JUNE, CARLO = "allison/en-test1", "june/fr-test1", "carlo/it-test1"
ENROLMENTS = {"Allison": "allison/en-enrol1", "June": "june/fr-enrol1", "Carlo": "carlo/it-enrol1"}


@pytest.fixture
def empty(model, tmp_path):
    with Gallery(tmp_path / "voices.db", model) as gallery:
        yield gallery


@pytest.fixture
def gallery(empty):
    for name, recording in ENROLMENTS.items():
        empty.enroll(name, joined(recording))
    return empty


def stereo(left, right):
    length = max(len(left), len(right))
    return Audio(np.stack([np.pad(one, (0, length - len(one))) for one in (left, right)]), RATE, label="call")


def test_a_room_is_nobody(gallery):
    for use in (lambda audio: gallery.enroll("Room", audio, force=True), gallery.identify):
        with pytest.raises(AudioError, match="no speech found"):
            use(joined(room_tone(10)))


def test_shared_hold_music_lets_no_stranger_in(empty):
    empty.enroll("June", joined(hold_music(20), "june/fr-enrol1"))
    accepted = [
        name
        for name in (ALLISON, JUNE, CARLO, "ivrvoice/ru-test1")
        if empty.verify("June", joined(hold_music(20), name))
    ]
    assert accepted == [JUNE]


def test_two_voices_are_refused_with_their_times(gallery, model):
    both, change = joined(JUNE, CARLO), len(clip(JUNE)) / RATE
    for use in (
        lambda: gallery.enroll("Pair", both),
        lambda: gallery.identify(both),
        lambda: gallery.verify("June", both),
        lambda: compare(joined(JUNE), both, model),
    ):
        with pytest.raises(SeveralVoices, match=r"made\.wav: holds 2 voices.*--start.*timeline") as refusal:
            use()
    times = sorted(float(one) for one in re.findall(r"(\d+\.\d)-", refusal.value.cause))
    assert times == [pytest.approx(0, abs=0.5), pytest.approx(change, abs=0.6)]
    assert len(gallery.speakers()) == 3
    [forced] = gallery.enroll("Pair", both, force=True)
    assert forced.added and "2 voices" in forced.warning


def test_an_installed_campplus_tells_like_voices_apart_for_any_model(tmp_path, with_campplus):
    with pytest.raises(SeveralVoices, match="holds 3 voices"):
        Gallery(tmp_path / "voices.db", "builtin").enroll("Trio", joined(ALLISON, JUNE, CARLO))


@pytest.mark.parametrize("delay", [7, 0])
def test_a_call_with_a_party_on_each_channel_is_refused(gallery, delay):
    call = stereo(clip(JUNE), np.r_[silence(delay), clip(CARLO)])
    with pytest.raises(SeveralVoices, match=r"on channel [12].*on channel [12].*--channel"):
        gallery.identify(call)
    assert gallery.identify(Audio(call.source, RATE, channel=2)).speaker == "Carlo"


def test_two_people_talking_at_once_are_refused(gallery):
    with pytest.raises(SeveralVoices):
        gallery.enroll(
            "Pair", joined(clip("june/fr-enrol2")[: 8 * RATE] + clip("carlo/it-enrol2")[: 8 * RATE])
        )


def test_a_main_voice_is_used_alone(gallery):
    mostly = joined("june/fr-enrol2", clip(CARLO)[: 3 * RATE], "june/fr-enrol3")
    found, start = gallery.identify(mostly), len(clip("june/fr-enrol2")) / RATE
    assert found.speaker == "June"
    assert float(found.warning.split("at ")[1].split("-")[0]) == pytest.approx(start, abs=0.7)
    assert not gallery.verify("Carlo", mostly)
    [enrolled] = gallery.enroll("June", mostly)
    assert enrolled.speech_seconds < enrolled.duration - 2.5


@pytest.mark.parametrize(
    "make",
    [
        lambda: joined(
            "allison/en-enrol2", "allison/es-test1", ALLISON, "allison/es-test2", "allison/es-test3"
        ),
        lambda: joined("june/fr-enrol2", distant(clip("june/fr-enrol3"))),
        lambda: stereo(clip(JUNE), np.r_[silence(7), clip("june/fr-test2")]),
        lambda: joined(*[clip(CARLO)[: 4 * RATE]] * 8),
    ],
    ids=["language", "distance", "channel", "repetition"],
)
def test_one_person_who_changes_is_one_voice(empty, make):
    [enrolled] = empty.enroll("Somebody", make())
    assert enrolled.warning is None


def test_one_person_pausing_in_a_room_is_one_speaker(gallery):
    talk = np.array_split(np.r_[clip(JUNE), clip("june/fr-enrol2")], 5)
    samples = np.concatenate([np.r_[part, silence(2)] for part in talk])
    found = timeline(gallery, joined(samples + room_tone(len(samples) / RATE + 1)[: len(samples)]))
    assert len(found.speakers()) == 1
    assert sum(turn.end - turn.start for turn in found.turns) < len(samples) / RATE - 8


def test_clipping_is_weak_evidence_either_way(gallery):
    def clipped(name):
        return joined((32 * clip(name)).clip(-1, 1))

    found = gallery.verify("June", clipped(JUNE))
    assert found.claim.llr > -2.3
    assert "clipped" in found.warning
    gallery.enroll("Loud", clipped("ivrvoice/ru-enrol1"))
    assert not any(gallery.verify("Loud", clipped(name)) for name in (ALLISON, JUNE, CARLO))


def test_speech_stored_by_the_first_release_is_detected_again(empty, monkeypatch, caplog):
    def as_then(audio):
        """The first release kept music and room tone as speech."""
        pcm = to_pcm(audio.source[: len(audio.source) // 160 * 160])
        return Speech(pcm, np.ones(len(pcm) // 160, bool), len(pcm) / RATE)

    with monkeypatch.context() as then:
        then.setattr(blobs, "_DETECTOR", "")
        empty.enroll("June", as_then(joined(hold_music(20), "june/fr-enrol1")), force=True)
        empty.enroll("Room", as_then(joined(room_tone(10))), force=True)
    stored = empty.speakers()
    empty.rebuild()
    assert "'Room' hold no speech" in caplog.text
    assert empty.speakers() == stored
    assert [one.speaker for one in empty.identify(joined(JUNE)).candidates] == ["June"]
    alone = compare(joined("june/fr-enrol1"), joined(JUNE), empty.model).llr
    assert empty.verify("June", joined(JUNE)).claim.llr == pytest.approx(alone, abs=1)
    with pytest.raises(UnknownSpeaker, match="hold no speech"):
        empty.verify("Room", joined(JUNE))
    empty.enroll("Room", joined("carlo/it-enrol1"))
    assert empty.identify(joined(CARLO)).speaker == "Room"


def test_commands_refuse_and_warn(samevoice, gallery, tmp_path):
    both, mostly = tmp_path / "both.wav", tmp_path / "mostly.wav"
    soundfile.write(both, joined(ALLISON, CARLO).source, RATE)
    soundfile.write(mostly, joined("june/fr-enrol2", "june/fr-enrol3", clip(CARLO)[: 3 * RATE]).source, RATE)
    printed = samevoice("identify", gallery.location, both, mostly, "--json")
    refused, answered = map(json.loads, printed.out.splitlines())
    assert (printed.status, answered["speaker"]) == (1, "June")
    assert "2 voices" in refused["error"]
    assert f"warning: {mostly}: has another voice" in printed.err
    assert "--force" in samevoice("enroll", gallery.location, "--speaker", "Pair", both).err
    assert samevoice("enroll", gallery.location, "--speaker", "Pair", both, "--force").status == 0
