"""`group` on speakers who are kept for testing, and its time and memory on many recordings.

    python -m benchmarks.group corpora [--model MODEL] [--tuning]
    python -m benchmarks.group corpora --synthetic 100000

A refused recording counts as a group of its own. The synthetic run times the clustering alone, on random
embeddings with ten for each speaker.
"""

import argparse
import resource
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics.cluster import pair_confusion_matrix

from benchmarks.timing import print_table
from recipes.material.speakers import CALIBRATING, TESTING, is_kept_out, third_of
from samevoice import group, load_model, read_manifest
from samevoice.models.grouping import groups_of
from samevoice.models.model import Representation


def pairwise(speakers, groups):
    """Precision, recall and F1 over all pairs of recordings."""
    (_, false), (missed, right) = pair_confusion_matrix(speakers, groups)
    shares = right / (right + false), right / (right + missed), 2 * right / (2 * right + false + missed)
    return [f"{share:.3f}" for share in shares]


def accuracy(corpora, model, tuning):
    background = defaultdict(list)
    for one in read_manifest(corpora / "background/manifest.csv"):
        if third_of(one.speaker) == (CALIBRATING if tuning else TESTING):
            background[one.speaker].append(one)
    words = read_manifest(corpora / "zh-en/manifest.csv")
    sets = {
        "sentences": [one for own in background.values() if is_kept_out(own) for one in own],
        "bilinguals' words": [
            one for one in words if one.role == "test" and int(one.speaker[1:]) % 3 == 2 - tuning
        ],
    }
    rows = []
    for name, recordings in (sets | {"both": [one for own in sets.values() for one in own]}).items():
        found, speakers = group([one.path for one in recordings], model), [one.speaker for one in recordings]
        groups = [one.group if one else -number for number, one in enumerate(found)]
        rows.append([name, len(found), len(set(speakers)), len(set(groups)), *pairwise(speakers, groups)])
    print_table(["", "recordings", "speakers", "groups", "precision", "recall", "F1"], rows)


def synthetic(model, count):
    rng, size = np.random.default_rng(0), model.system.dimensions
    speakers = rng.integers(count // 10, size=count)
    voices = rng.standard_normal((count // 10, size), np.float32)
    vectors = voices[speakers] + 0.7 * rng.standard_normal((count, size), np.float32)
    languages = np.zeros(len(model.identifier.classes) if model.identifier else 0, np.float32)
    recordings = [Representation(model.system.packed(one, 5, 8000), 5, 8000, languages) for one in vectors]
    began = time.process_time()
    groups = groups_of(model, recordings)
    spent, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    row = [count, f"{spent:.0f}", peak, pairwise(speakers, groups)[2]]
    print_table(["recordings", "processor seconds", "peak MB", "F1"], [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--tuning", action="store_true", help="use the speakers that settings are chosen on")
    parser.add_argument("--synthetic", type=int)
    given = parser.parse_args()
    if given.synthetic:
        synthetic(load_model(given.model), given.synthetic)
    else:
        accuracy(given.corpora, load_model(given.model), given.tuning)
