"""Timing and tables that the benchmarks share."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence


def median_seconds(work: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Wall-clock time of each piece of work. They take turns, so that drift falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(rounds):
        for name, function in work.items():
            start = time.perf_counter()
            function()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def run_together(commands: Iterable[Sequence[object]]) -> None:
    """Start all the commands, and wait for them."""
    running = [subprocess.Popen([str(part) for part in command]) for command in commands]
    for process in [process for process in running if process.wait()]:
        raise subprocess.CalledProcessError(process.returncode, process.args)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [columns, ["---"] * len(columns), *rows]:
        print("| " + " | ".join(str(cell) for cell in row) + " |")
