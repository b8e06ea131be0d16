import sys

import pytest

from samevoice.cli.terminal import print_table


@pytest.mark.parametrize("rows", [[], [[1, "王芳", None], [22, "[b]Zoë\x1b", "e\u0301"], [3]]])
def test_a_table_looks_the_same_in_a_pipe_as_at_a_terminal(rows, capsys, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    print_table(["id", "speaker", "label"], rows, "title")
    piped = capsys.readouterr().out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(["id", "speaker", "label"], rows, "title")
    assert piped == capsys.readouterr().out
    assert len(piped.splitlines()) == 3 + len(rows)
