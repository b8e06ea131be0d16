"""How often languages are named rightly and wrongly, and how long that takes.

    python benchmarks/languages.py corpora DEBIAN [folds] [sets] [timeline] [speed]

DEBIAN holds the unpacked packages asterisk-core-sounds-*-g722 and tuxpaint-stamps-default. In `folds`, the
head is fitted five times, and each clip of the background is judged by the one that did not hear its speaker.
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from language_clips import SENTENCE_SECONDS, clip_sets
from timing import print_table

import samevoice
from recipes.languages import FOLDS, TOKENS, fit, fold_of, heard_clips, only
from samevoice import parallel
from samevoice.language.whisper.identifier import LEAST_SECONDS, WhisperIdentifier
from samevoice.models.spoken_language import own_language

EXAMPLES = Path(__file__).parent.parent / "examples"
LARGE = ["ar", "de", "fa", "fr", "hi", "id", "it", "ja", "nl", "pl", "pt", "ru", "th", "tr", "vi"]


def shares(named, truth):
    right = np.mean([one == true for one, true in zip(named, truth, strict=True)])
    wrong = np.mean([one not in (None, true) for one, true in zip(named, truth, strict=True)])
    return f"{100 * right:.0f}, {100 * wrong:.1f}"


def expecting(language):
    """The list of a user who expects this language and English, or English and Spanish."""
    return ("en", "es" if language == "en" else language)


def folds(corpora, _):
    clips = heard_clips(corpora / "background/manifest.csv")
    truth, seconds, fold = clips["language"], clips["seconds"], fold_of(clips["speaker"])
    heads = [fit(only(clips, fold != number)) for number in range(FOLDS)]

    def named(row, expected):
        identifier = WhisperIdentifier(expected, heads[fold[row]])
        scores = identifier.head.log_likelihoods(clips["logits"][row], clips["cues"][row], seconds[row])
        return identifier.decide(identifier.posteriors_of(scores)) if seconds[row] >= LEAST_SECONDS else None

    def line(name, mask):
        rows = np.flatnonzero(mask)
        free, limited = [named(row, ()) for row in rows], [named(row, expecting(truth[row])) for row in rows]
        return name, len(rows), shares(free, truth[rows]), shares(limited, truth[rows])

    clean, source, large = clips["condition"] == "clean", clips["source"], np.isin(truth, LARGE)
    english, spanish, long = truth == "en", truth == "es", seconds >= SENTENCE_SECONDS
    known = np.isin(truth, list(TOKENS))
    groups = {
        "Spanish": clean & spanish,
        "Spanish, 2 s or more": clean & spanish & long,
        "English, Common Voice": clean & english & (source == "common-voice"),
        "English, LibriSpeech": clean & (source == "librispeech"),
        "English, Mandarin accent": clean & (source == "speechocean762"),
        "15 large languages": clean & large,
        "other languages of Whisper's": clean & known & ~large & ~np.isin(truth, ["en", "es", "zh", "yue"]),
        "languages that Whisper lacks": clean & ~known,
    }
    for name, mask in {"English": english, "Spanish": spanish, "large": large}.items():
        groups[f"{name}, telephone"] = mask & long & (clips["condition"] == "telephone")
        groups[f"{name}, room or noise"] = mask & long & np.isin(clips["condition"], ["room", "noise"])
        groups[f"{name}, 0.7 to 2 s, any channel"] = mask & (seconds >= LEAST_SECONDS) & ~long
    columns = ["clips", "any language: right, wrong", "two expected"]
    print_table(["speech", *columns], [line(*group) for group in groups.items()])
    print_table(
        ["language", *columns], [line(one, clean & (truth == one)) for one in np.unique(truth[known])]
    )
    rows = np.flatnonzero(clean & large)
    print(
        "large languages, expecting en,es:", shares([named(row, ("en", "es")) for row in rows], truth[rows])
    )


def sets(corpora, debian):
    whisper, model, rows = WhisperIdentifier(), samevoice.load_model("campplus"), []
    for name, clips in clip_sets(corpora, debian):
        truth, speeches = zip(*clips, strict=True)
        limited = replace(whisper, expected=expecting(truth[0]))
        answers = [list(parallel.run(one.language, speeches)) for one in (whisper, limited)]
        answers.append([own_language(model, model.represent(speech)) for speech in speeches])
        rows.append([name, len(clips), *(shares(named, truth) for named in answers)])
    print_table(["speech", "clips", "any language", "two expected", "campplus alone"], rows)


def timeline(corpora, _):
    """Shares of the time in the meetings' turns. Run it with the download, and without."""
    rows = []
    for model in ("campplus", "builtin"):
        with (
            tempfile.TemporaryDirectory() as folder,
            samevoice.Gallery(Path(folder, "g.db"), model) as gallery,
        ):
            gallery.enroll("June", EXAMPLES / "june/fr-enrol1.opus")
            seconds, began = Counter(), time.process_time()
            for file in sorted((corpora / "meetings").glob("*.flac")):
                for turn in samevoice.timeline(gallery, file).turns:
                    seconds[turn.language] += turn.end - turn.start
        right, unsure = (100 * seconds[one] / seconds.total() for one in ("en", None))
        rows.append(
            [model, f"{right:.0f}, {abs(100 - right - unsure):.1f}", f"{time.process_time() - began:.1f}"]
        )
    print_table(["model", "right, wrong", "processor seconds"], rows)


def speed(*_):
    whisper, rows = WhisperIdentifier(), []
    speech = samevoice.Speech.join([samevoice.read_speech(one) for one in sorted(EXAMPLES.glob("*/*.opus"))])
    for seconds in (2, 5, 10, 60):
        times = []
        for _ in range(21):
            began = time.process_time()
            parallel.as_task(whisper.language, speech.cut(0, seconds))
            times.append(time.process_time() - began)
        rows.append([seconds, f"{1000 * statistics.median(times):.0f}"])
    print_table(["seconds of speech", "milliseconds of one core"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (folds, sets, timeline, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("debian", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.corpora, arguments.debian)
