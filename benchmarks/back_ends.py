"""EER and minDCF of `samevoice score` by cosine, PLDA and AS-norm, on speakers that none was fitted to.

python benchmarks/back_ends.py corpora WORK

Two thirds of the background's speakers are the cohort, and train PLDA. The vectors are those of campplus,
without its back end, which was fitted on both corpora. They are kept in WORK, and take five minutes to make.
"""

import argparse
import zlib
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from pathlib import Path

import numpy as np
from timing import print_table

import samevoice
from samevoice import Recording, Speech
from samevoice.arrays import Array
from samevoice.audio.channels import degrade

Vectors = dict[Recording, Array]


def vectors_of(recordings: Sequence[Recording], archive: Path, *, telephone: bool = False) -> Vectors:
    def heard(one: Recording) -> Path | Speech:
        return degrade(one.speech(), "telephone") if telephone else one.path

    if not archive.exists():
        samevoice.embed(map(heard, recordings), "campplus").save(archive)
    with np.load(archive) as stored:
        found = dict(zip(stored["paths"].tolist(), stored["embeddings"], strict=True))
    return {one: found[str(one.path)] for one in recordings if str(one.path) in found}


def write_archive(path: Path, vectors: Vectors) -> Path:
    names, speakers = zip(*((str(one.path), one.speaker) for one in vectors), strict=True)
    np.savez(path, paths=names, speakers=speakers, embeddings=list(vectors.values()))
    return path


def measured(work: Path, vectors: Vectors, pairs: Iterable[tuple[Recording, Recording]]) -> list[str]:
    trials, others = work / "trials.tsv", work / "others.npz"
    trials.write_text("".join(f"{int(a.speaker == b.speaker)}\t{a.path}\t{b.path}\n" for a, b in pairs))
    archive = write_archive(work / "tried.npz", vectors)
    ways = [{}, {"cohort": others}, {"plda": others}, {"plda": others, "cohort": others}]
    found = [samevoice.score(trials, embeddings=archive, **way).metrics() for way in ways]
    counts = f"{found[0]['targets']:,} of {found[0]['trials']:,}"
    return [counts, *(f"{one['eer']:.2f}, {one['min_dcf']:.3f}" for one in found)]


def main(corpora: Path, work: Path) -> None:
    background = vectors_of(samevoice.read_manifest(corpora / "background"), work / "background.npz")
    held = {one: vector for one, vector in background.items() if zlib.crc32(one.speaker.encode()) % 3 == 0}
    write_archive(work / "others.npz", {one: background[one] for one in background if one not in held})
    same_language = ((a, b) for a, b in combinations(held, 2) if a.language == b.language)
    rows = [["sentences", *measured(work, held, same_language)]]

    bilingual = samevoice.read_manifest(corpora / "zh-en")
    enrolled, tests = ([one for one in bilingual if one.role == role] for role in ("enrol", "test"))
    clean = vectors_of(bilingual, work / "zh-en.npz")
    lines = clean | vectors_of(tests, work / "telephone.npz", telephone=True)
    every = list(product(enrolled, tests))
    hard = [(a, b) for a, b in every if (a.speaker == b.speaker) != (a.language == b.language)]
    for condition, vectors in [("clean", clean), ("telephone", lines)]:
        for kind, pairs in [("all", every), ("hard", hard)]:
            rows.append([f"zh-en, {condition}, {kind}", *measured(work, vectors, pairs)])
    print_table(["trials", "targets", "cosine", "AS-norm", "PLDA", "PLDA and AS-norm"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    arguments.work.mkdir(exist_ok=True)
    main(arguments.corpora.resolve(), arguments.work)
