"""Train a tiny model of every system, as fixtures that each later release must open and score alike.

    python -m recipes.stored_models corpora/background/manifest.csv tests/models/stored/format-1

Run it once for each new format or system. It never replaces a model that is there.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from samevoice import Audio, Speech, decode, read_manifest
from samevoice.audio.speech import FRAME, RATE, to_pcm
from samevoice.models.development import by_speaker
from samevoice.models.loading import load_model
from samevoice.models.store import save_model
from samevoice.models.training import train_model
from samevoice.systems import SYSTEMS
from samevoice.systems.base import Options

EXAMPLES = Path(__file__).parent.parent / "examples"
TRIAL = {"enrol": ["allison/en-enrol1.opus", "carlo/it-enrol1.opus"], "test": "allison/es-test1.opus"}

DETECTED = EXAMPLES.parent / "tests/models/stored/speech.json"


def _speech(name):
    """The speech as the first release detected it, so that only the system is under test."""
    pcm = to_pcm(np.concatenate(list(decode(Audio(EXAMPLES / name)))))
    frames, found = np.arange(len(pcm) // FRAME), json.loads(DETECTED.read_text())[name]
    active = sum((first <= frames) & (frames < last) for first, last in found["active"]).astype(bool)
    [(_, end)] = found["kept"]
    return Speech(pcm[: end * FRAME] if end < len(frames) else pcm, active[:end], len(pcm) / RATE)


def trial_scores(model):
    enrolled = [model.represent(_speech(name), enrolling=True) for name in TRIAL["enrol"]]
    batch = model.batch([model.voiceprint([(one, None)]) for one in enrolled])
    return model.score([model.represent(_speech(TRIAL["test"]))], batch)[0].tolist()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    speakers = [own[:4] for own in by_speaker(read_manifest(arguments.manifest)).values() if len(own) >= 4]
    background = [
        one
        for language in ("en", "zh")
        for own in [own for own in speakers if {one.language for one in own} == {language}][:9]
        for one in own
    ]
    for system in [name for name in SYSTEMS if name != "fused"] + ["gmm-ubm+ivector"]:
        if (folder := arguments.output / system).exists():
            continue
        save_model(train_model(system, background, Options(components=2)), folder)
        scores = trial_scores(load_model(folder, precision="float32"))
        (folder / "trial.json").write_text(json.dumps(TRIAL | {"scores": scores}) + "\n")
