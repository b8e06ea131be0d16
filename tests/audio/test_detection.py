import json
import subprocess

import numpy as np
import pytest
import soundfile
from awkward import RATE, clip, distant, hold_music, joined, ringing, room_tone, silence
from scipy import ndimage

from samevoice import Audio, AudioError, SpeechDetector, find_speech, read_speech
from samevoice.audio import activity, detection, masks

JUNE, CARLO, ALLISON = "june/fr-test1", "carlo/it-test1", "allison/en-test1"


def seconds_within(regions, start, end):
    return sum(max(0, min(end, last) - max(start, first)) for first, last in regions)


@pytest.fixture(scope="module")
def scene():
    return joined(room_tone(3), ALLISON, hold_music(4), JUNE, silence(1), clip(CARLO)[:50_077]).source


@pytest.mark.parametrize("seed", range(3))
def test_chunks_change_nothing_and_answers_come_within_a_second(scene, seed):
    whole = SpeechDetector().feed(scene, last=True)
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(scene), [3, 40, 150][seed]))
    detector, parts, given = SpeechDetector(), [], 0
    for chunk in np.split(scene, [0, 1, 1, *cuts]):
        parts.append(detector.feed(chunk))
        given += len(chunk)
        assert given - 160 * sum(len(part.speech) for part in parts) < RATE
    parts.append(detector.feed(scene[:0], last=True))
    assert len(whole.speech) == len(scene) // 160
    np.testing.assert_array_equal(np.concatenate(parts, axis=1), whole)


def test_the_network_sees_no_further_than_it_states(scene):
    energies = activity.filterbank(scene)[: 400 * activity.STEP]
    changed, step = energies.copy(), 200
    changed[: (step - activity.STEPS_BACK) * activity.STEP] += 9
    changed[(step + 1 + activity.STEPS_AHEAD) * activity.STEP :] += 9
    before, after = map(activity.log_odds, (energies, changed))
    np.testing.assert_allclose(before[step], after[step], atol=1e-5)
    assert np.abs(before - after).max() > 1


def test_a_recording_longer_than_a_block_gives_what_one_pass_would(scene):
    samples = np.tile(scene, 3)
    speech = read_speech(Audio(samples, RATE))
    expected = np.flatnonzero(SpeechDetector().feed(samples, last=True).speech)
    np.testing.assert_array_equal(np.rint(100 * speech.marks["time"][speech.active]), expected)
    assert speech.duration == pytest.approx(len(samples) / RATE)


def test_the_decisions_are_those_of_this_revision(scene):
    """If a change is meant, raise the revision: galleries then detect their stored speech again."""
    pinned = {1: [(3.24, 10.44), (14.8, 21.48), (22.56, 25.36), (25.56, 25.66)]}
    np.testing.assert_allclose(find_speech(Audio(scene, RATE)).speech, pinned[detection.REVISION], atol=0.05)


@pytest.mark.parametrize("sound", [room_tone(8, 1), room_tone(8, 2), hold_music(12), ringing(6)])
def test_rooms_music_and_tones_hold_no_speech(sound):
    assert find_speech(Audio(sound, RATE)).speech == []


def test_a_real_empty_room_is_refused(shared):
    with pytest.raises(AudioError, match="no speech found"):
        read_speech(Audio(shared / "corpora/meetings/trn02.flac", end=15))


@pytest.mark.parametrize("between", [hold_music(12), ringing(12), room_tone(12)])
def test_speech_beside_other_sound_is_all_kept(between):
    first, last = len(clip(ALLISON)) / RATE, len(clip(CARLO)) / RATE
    found = find_speech(joined(ALLISON, between, CARLO)).speech
    assert seconds_within(found, 0, first) > 0.9 * first
    assert seconds_within(found, first + 0.2, first + 11.8) == 0
    assert seconds_within(found, first + 12, 99) > 0.9 * last


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x / 3000,
        lambda x: x + 0.4,
        lambda x: (32 * x).clip(-1, 1),
        lambda x: distant(x) + 3 * room_tone(8)[: len(x)],
        lambda x: x + hold_music(8)[: len(x)] * (0.4 * x.std() / hold_music(8).std()),
    ],
)
def test_speech_is_found_however_it_was_recorded(change):
    clean = read_speech(joined(JUNE)).seconds
    assert read_speech(joined(change(clip(JUNE)))).seconds == pytest.approx(clean, rel=0.1)


def test_overlap_is_marked_where_two_people_talk():
    both = clip(JUNE)[: 6 * RATE] + clip(CARLO)[: 6 * RATE]
    found = find_speech(joined(clip(ALLISON)[: 6 * RATE], both))
    assert seconds_within(found.overlap, 0, 5.8) < 0.3
    assert seconds_within(found.overlap, 6, 12) > 3


def test_most_real_noise_is_refused_and_most_real_talk_found(shared):
    noises = [find_speech(path).speech for path in sorted((shared / "corpora/sounds").rglob("5-*.opus"))]
    assert sum(seconds_within(one, 0, 5) for one in noises) < 0.01 * 5 * len(noises)
    assert seconds_within(find_speech(shared / "corpora/meetings/trn09.flac").speech, 0, 30) > 27


@pytest.mark.parametrize("seed", range(20))
def test_masks_match_scipy(seed):
    rng = np.random.default_rng(seed)
    mask, reach = rng.random(rng.integers(1, 40)) < 0.3, int(rng.integers(1, 6))
    padded = np.pad(mask, 10)
    assert (
        masks.closed(mask, reach).tolist()
        == ndimage.binary_closing(padded, np.ones(reach + 1))[10:-10].tolist()
    )
    assert (
        masks.dilated(mask, reach, reach).tolist() == ndimage.binary_dilation(mask, iterations=reach).tolist()
    )


def test_the_command_reports_each_file_in_order(samevoice, tmp_path):
    talk, empty, gone = (tmp_path / name for name in ("a talk.wav", "room.wav", "gone.wav"))
    soundfile.write(talk, joined(ringing(6), JUNE).source, RATE)
    soundfile.write(empty, room_tone(5), RATE)
    printed = samevoice("speech", talk, gone, empty, "--json", "--start", 2)
    first, failed, last = map(json.loads, printed.out.splitlines())
    assert (printed.status, failed["path"]) == (1, str(gone))
    assert first["speech"][0][0] == pytest.approx(6.1, abs=0.2)
    assert last == {"path": str(empty), "speech": [], "overlap": []}
    fields = samevoice("speech", talk, empty, "--rttm").out.splitlines()[0].split()
    assert (fields[1], float(fields[3]), fields[7]) == ("a_talk", pytest.approx(6.1, abs=0.2), "speech")
    assert samevoice("speech", empty).out == f"{empty}: no speech\n"
    piped = subprocess.run(
        ["samevoice", "speech", "-"], input=talk.read_bytes(), capture_output=True, check=True
    )
    assert piped.stdout.startswith(b"-: speech at 6.")
