"""How close the default embedding of campplus is to float32, on speech that int8 was not calibrated on.

    python benchmarks/int8.py corpora/background/manifest.csv corpora/zh-en/manifest.csv [--clips 300]

The first list is the one given to recipes/campplus_int8.py: the speakers it measured are left out.
Each list gives the same number of clips, each through a simulated channel and cut to a length in turn.
"""

import argparse
import runpy
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import print_table

from samevoice import parallel
from samevoice.audio.channels import CONDITIONS
from samevoice.corpus.manifests import read_manifest
from samevoice.encoders.pretrained import open_encoder
from samevoice.errors import AudioError

RECIPE = Path(__file__).parent.parent / "recipes" / "campplus_int8.py"
SECONDS = [1, 2.1, 3, 5, 20]
CHANNELS = ["clean", *CONDITIONS]


def compare(numbered):
    number, recording = numbered
    channel, seconds = CHANNELS[number // len(SECONDS) % len(CHANNELS)], SECONDS[number % len(SECONDS)]
    try:
        samples = replace(recording, condition=channel).speech().cut(0, seconds).samples
    except AudioError:
        return None
    default, exact = (
        open_encoder("campplus", precision=one).encode(samples).embedding for one in ("int8", "float32")
    )
    cosine = default @ exact / np.linalg.norm(default) / np.linalg.norm(exact)
    return (channel, f"up to {seconds} s", "all"), (cosine, np.array_equal(default, exact))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--clips", type=int, default=300, help="from each list")
    arguments = parser.parse_args()
    seen = {one.speaker for one in runpy.run_path(RECIPE)["calibration_recordings"](arguments.manifests[0])}
    rng, chosen = np.random.default_rng(7), []
    for manifest in arguments.manifests:
        unseen = [one for one in read_manifest(manifest) if one.speaker not in seen]
        chosen += [unseen[index] for index in rng.permutation(len(unseen))[: arguments.clips]]
    groups = defaultdict(list)
    for names, result in filter(None, parallel.run(compare, enumerate(chosen))):
        for name in names:
            groups[name].append(result)
    rows = []
    for name in [*(f"up to {seconds} s" for seconds in SECONDS), *CHANNELS, "all"]:
        cosines, in_float = np.array(groups[name]).T
        in_int8 = cosines[in_float == 0]
        mean = f"{in_int8.mean():.4f}" if len(in_int8) else "-"
        rows.append([name, len(cosines), len(in_int8), mean, f"{cosines.min():.4f}"])
    print_table(["clips", "number", "run in int8", "their mean cosine", "lowest cosine"], rows)


if __name__ == "__main__":
    main()
