"""`LiveTimeline` on a folder from benchmarks/conversations.py, or on corpora/meetings.

    python -m benchmarks.live FOLDER [--model MODEL]
    python -m benchmarks.live FOLDER --streams 20     # at once, as fast as the cores allow
    python -m benchmarks.live FOLDER --stranger allison DEBIAN/asterisk-core-sounds-e[ns]-g722

A turn counts if its speaker is heard alone for 2 s from its start. Each person is enrolled in one gallery
and a stranger to another.
"""

import argparse
import resource
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
from pyannote.core import Segment
from pyannote.database.util import load_rttm

from benchmarks.timeline import alone, galleries
from benchmarks.timing import print_table
from samevoice import load_model, parallel
from samevoice.audio import RATE, decode, expand
from samevoice.conversation.live import LiveTimeline

WITHIN = 2.0


def events_of(members, samples):
    live = LiveTimeline(members)
    chunks = np.array_split(samples, len(samples) // (RATE // 10))
    return [event for chunk in chunks for event in live.feed(chunk)] + live.finish()


def accuracy(folder, references, model):
    counts, delays, spent, heard = Counter(), [], 0.0, 0.0
    for name, members in galleries(folder, references, model):
        samples, began = soundfile.read(folder / f"{name}.flac", dtype="float32")[0], time.process_time()
        events = events_of(members, samples)
        spent, heard = spent + time.process_time() - began, heard + len(samples) / RATE
        ends = [event.time for event in events[1:]] + [np.inf]
        shown = [(Segment(event.time, end), event) for event, end in zip(events, ends, strict=False)]
        for speaker in references[name].labels():
            for turn in alone(references[name], speaker):
                if turn.duration < WITHIN:
                    continue
                member = speaker in members.voiceprints
                right = [span for span, event in shown if event.speaker == speaker and span.end > turn.start]
                if member:
                    delays.append(max(right[0].start - turn.start, 0) if right else np.inf)
                settled = Segment(turn.start + WITHIN, turn.end)
                counts[member] += settled.duration
                for span, event in shown:
                    answer = "right" if event.speaker == speaker else "wrong" if event.enrolled else ""
                    counts[member, answer] += (span & settled).duration
    rows = [
        ["members' turns", len(delays)],
        [f"named within {WITHIN:g} s, %", f"{100 * np.mean(np.array(delays) <= WITHIN):.1f}"],
        ["median delay, s", f"{np.median(delays):.1f}"],
        [
            "after that: a member's own name, % of the time",
            f"{100 * counts[True, 'right'] / counts[True]:.1f}",
        ],
        ["a member under another's name", f"{100 * counts[True, 'wrong'] / counts[True]:.1f}"],
        ["a stranger under a name", f"{100 * counts[False, 'wrong'] / counts[False]:.1f}"],
        ["streams that one core's time would carry", f"{heard / spent:.1f}"],
    ]
    print_table(["", model.name], rows)


def at_once(folder, references, model, streams):
    members = next(galleries(folder, references, model))[1]
    talk = np.concatenate(
        [soundfile.read(folder / f"{name}.flac", dtype="float32")[0] for name in references]
    )
    parts = [part[: 30 * RATE] for part in np.array_split(talk, streams)]
    events_of(members, parts[0])
    wall, spent = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(streams) as threads:
        list(threads.map(lambda part: events_of(members, part), parts))
    row = (
        streams,
        parallel.cores(),
        len(parts[0]) / RATE,
        time.perf_counter() - wall,
        time.process_time() - spent,
    )
    print_table(["streams", "cores", "seconds each", "wall seconds", "processor seconds"], [np.round(row, 1)])


def long_talk(folder, references, model, speaker, *sources):
    """One speaker's recordings end to end, against a gallery of others."""
    members = next(one for _, one in galleries(folder, references, model) if speaker not in one.voiceprints)
    live, heard, named, labels, peaks = LiveTimeline(members), 0.0, 0.0, set(), []
    for audio in expand(sources):
        for samples in decode(audio):
            for chunk in np.array_split(samples, 1 + len(samples) // (RATE // 10)):
                labels |= {event.speaker for event in live.feed(chunk)} - {None}
                heard, named = heard + len(chunk) / RATE, named + live.now.enrolled * len(chunk) / RATE
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
    row = len(members.voiceprints), round(heard / 60), round(100 * named / heard, 2), len(labels)
    columns = ["members", "minutes", "named, %", "labels", "peak MB after a tenth", "at the end"]
    print_table(columns, [[*row, peaks[len(peaks) // 10], peaks[-1]]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--streams", type=int)
    parser.add_argument("--stranger", nargs="+", help="a speaker of FOLDER, and folders of their speech")
    parser.add_argument("--every", type=int, default=1, help="use only every so many recordings")
    given = parser.parse_args()
    chosen = dict(sorted(load_rttm(given.folder / "reference.rttm").items())[:: given.every])
    if given.streams:
        at_once(given.folder, chosen, load_model(given.model), given.streams)
    elif given.stranger:
        long_talk(given.folder, chosen, load_model(given.model), *given.stranger)
    else:
        accuracy(given.folder, chosen, load_model(given.model))
