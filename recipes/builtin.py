"""Trains the `builtin` model: three fused i-vector systems, and their calibration.

python -m recipes.builtin corpora/background/manifest.csv

The trained system is cached, so a second run redoes only the fusion's shares and the calibration.
"""

import argparse
import json
import resource
import shutil
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np

from recipes.back_end.utterances import on_equipment
from samevoice.arrays import Arrays, nest, unnest
from samevoice.audio.speech import Speech
from samevoice.cache import remember
from samevoice.cli.terminal import show_progress
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording, corpus_digest
from samevoice.files import PARAMETERS
from samevoice.learning.calibration import Calibration
from samevoice.models.development import by_speaker, develop
from samevoice.models.model import Model
from samevoice.models.store import save_model
from samevoice.models.training import calibrated, hold_out
from samevoice.systems.base import Options
from samevoice.systems.ivector_fused import IvectorFused


def trained(training: Sequence[Recording]) -> IvectorFused:
    def compute() -> Arrays:
        settings, arrays = IvectorFused.train(training, Options()).state()
        return nest("system", arrays) | {"settings": np.array(json.dumps(settings))}

    stored = remember("builtin", corpus_digest(training), compute)
    return IvectorFused.from_state(json.loads(str(stored["settings"])), unnest("system", stored))


@dataclass(frozen=True)
class OnEquipment(Recording):
    """A recording through the same microphone, room and codec as all others of its number."""

    equipment: int = 0

    def speech(self) -> Speech:
        return on_equipment(super().speech(), self.equipment)


def for_shared_equipment(model: Model, development: Sequence[Recording]) -> Model:
    """Calibrate again, adding galleries in which everybody is recorded alike.

    Background speakers each have their own device, so there a like channel is evidence of a like speaker.
    Users' speakers often share one, and a gallery too small to show that must not take it for a match.
    """
    speakers = list(by_speaker(development).values())
    galleries = [develop(model.system, development).trials(model)]
    groups = min(8, len(speakers) // 2)  # a gallery needs two speakers
    for number in range(1, groups, 2):
        alike = [OnEquipment(*astuple(one), number) for own in speakers[number::groups] for one in own]
        trials = develop(model.system, alike).trials(model)
        galleries.append(trials._replace(kind=-1 - trials.kind % 2))
    return replace(model, calibration=Calibration.fit(galleries))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--output", type=Path, help="a new folder; by default the shipped model is replaced")
    arguments = parser.parse_args()
    with show_progress():
        training, development = hold_out(read_manifest(arguments.manifest))
        model = for_shared_equipment(calibrated("builtin", trained(training), development), development)
    if arguments.output is None:
        shutil.rmtree(PARAMETERS / "builtin", ignore_errors=True)
    save_model(model, arguments.output or PARAMETERS / "builtin")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{time.process_time() / 60:.1f} minutes of processor time; {peak:.2f} GB at the peak")
