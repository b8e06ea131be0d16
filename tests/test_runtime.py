import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from samevoice.encoders.graph import Graph
from samevoice.runtime import run_graph


class Negation:
    optimised = False

    def __init__(self):
        self.reads, self.reading, self.released = 0, threading.Event(), threading.Event()

    def read(self):
        self.reads += 1
        self.reading.set()
        assert self.released.wait(20)
        graph = Graph()
        return graph.model({"x": [1]}, {"y": graph("Neg", "x")})

    def run(self):
        return run_graph(self, "cpu", {"x": np.ones(1, np.float32)}, small=True)[0].item()


def test_a_graph_opens_once_and_holds_up_no_other():
    slow, quick = Negation(), Negation()
    quick.released.set()
    with ThreadPoolExecutor(2) as threads:
        waiting = [threads.submit(slow.run) for _ in range(2)]
        slow.reading.wait(20)
        assert quick.run() == -1
        slow.released.set()
        assert [one.result() for one in waiting] == [-1, -1]
    assert slow.reads == 1
