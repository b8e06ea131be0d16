"""Trains the `builtin` model: three fused i-vector systems, and their calibration.

python recipes/builtin.py corpora/background/manifest.csv

The trained system is cached, so a second run redoes only the fusion's shares and the calibration.
"""

import argparse
import json
import resource
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from samevoice.arrays import Arrays, nest, unnest
from samevoice.cache import remember
from samevoice.cli.terminal import show_progress
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording, corpus_digest
from samevoice.models.ready import PARAMETERS
from samevoice.models.store import save_model
from samevoice.models.training import calibrated, hold_out
from samevoice.systems.base import Options
from samevoice.systems.ivector_fused import IvectorFused


def trained(training: Sequence[Recording]) -> IvectorFused:
    def compute() -> Arrays:
        settings, arrays = IvectorFused.train(training, Options()).state()
        return nest("system", arrays) | {"settings": np.array(json.dumps(settings))}

    stored = remember("builtin-1", corpus_digest(training), compute)
    return IvectorFused.from_state(json.loads(str(stored["settings"])), unnest("system", stored))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--output", type=Path, help="a new folder; by default the shipped model is replaced")
    arguments = parser.parse_args()
    with show_progress():
        training, development = hold_out(read_manifest(arguments.manifest))
        model = calibrated("builtin", trained(training), development)
    if arguments.output is None:
        shutil.rmtree(PARAMETERS / "builtin", ignore_errors=True)
    save_model(model, arguments.output or PARAMETERS / "builtin")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{time.process_time() / 60:.1f} minutes of processor time; {peak:.2f} GB at the peak")
