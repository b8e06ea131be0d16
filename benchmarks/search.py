"""Search a gallery of 100,000 synthetic embeddings, beside the bare matrix product.

    python benchmarks/search.py [--speakers N] [--model campplus] [--gallery NEW_FILE_OR_URL]

The embeddings are random vectors, so this measures time and memory and says nothing about accuracy.
A search starts from an embedded recording: it asks the database whether anything has changed, scores
everybody, normalises, calibrates and ranks.
"""

import argparse
import multiprocessing
import resource
import statistics
import tempfile
import time

from synthetic_gallery import CLIP, fill, synthetic

from samevoice.gallery import Gallery

ROUNDS = 200


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(location):
    gallery = Gallery(location)
    probe = synthetic(gallery.model.represent(CLIP), 7)
    opening = seconds(gallery.lineup)
    if gallery.lineup().rank(probe)[0].speaker != "synthetic 7":
        raise SystemExit("the search did not find the planted speaker")
    matrix = gallery.lineup().batch.stack[0]  # the vectors that wide-band speech is scored against
    vector = matrix[7].copy()
    pairs = [
        (seconds(lambda: matrix @ vector), seconds(lambda: gallery.lineup().rank(probe)))
        for _ in range(ROUNDS)
    ]
    bare, search = map(statistics.median, zip(*pairs, strict=True))
    enrolling = seconds(lambda: Gallery(location, gallery.model).enroll("Allison Smith", CLIP))
    refresh = seconds(lambda: gallery.lineup().rank(probe))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    print(f"| {len(matrix):,} synthetic embeddings of {len(vector)} dimensions | |\n|---|---|")
    print(f"| bare matrix product | {1000 * bare:.2f} ms |")
    print(f"| warm search | {1000 * search:.2f} ms ({search / bare:.2f}x) |")
    print(f"| reading the gallery, once | {opening:.2f} s |")
    print(f"| enrolling one more | {enrolling:.2f} s |")
    print(f"| the first search after that | {refresh:.2f} s |")
    print(f"| peak memory of the process | {megabytes:.0f} MB |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--speakers", type=int, default=100_000)
    parser.add_argument("--model", default="campplus", help="campplus, or a folder adapted from it")
    parser.add_argument("--gallery", help="where to make the gallery; a temporary file by default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        location = arguments.gallery or f"{folder}/search.db"
        # Another process fills the gallery, so that the peak memory is that of searching.
        filler = multiprocessing.Process(target=fill, args=(location, arguments.model, arguments.speakers))
        filler.start()
        filler.join()
        if filler.exitcode:
            raise SystemExit(1)
        measure(location)


if __name__ == "__main__":
    main()
