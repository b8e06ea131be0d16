"""What Dask's workers import in the tests."""

import os
import signal

from distributed import WorkerPlugin


def look_up(table, index):
    """A value, who looked it up, and how often this copy of the table has been used."""
    table[-1] = min(table[-1], 0) - 1
    return table[index], os.getpid(), -table[-1]


class Witness(WorkerPlugin):
    """Notes each task that starts. If `fatal`, the worker that holds the function dies in its second task."""

    name = "witness"

    def __init__(self, folder, fatal):
        self.folder, self.fatal, self.holds_function, self.started = folder, fatal, False, 0

    def transition(self, key, start, finish, **_):
        if finish != "executing":
            return
        if key.startswith("bytes"):
            self.holds_function = True
            return
        self.started += 1
        (self.folder / key).touch()
        if self.fatal and self.holds_function and self.started == 2 and not (self.folder / "killed").exists():
            (self.folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
