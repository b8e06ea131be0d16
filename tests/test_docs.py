"""Runs each page's examples in order, in an empty folder, as a reader would.

Blocks marked `sh` and `python` are run, and so are the commands in `console` blocks. `text` blocks install,
benchmark or train for hours: .ci/run and tests/recipes cover those.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from tiny_corpora import write_tiny_corpora

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# What a page takes the reader to have already.
ENROLLED = "samevoice enroll voices.db --manifest examples/enrol.csv\n"
GIVEN = {
    "audio.md": ENROLLED
    + """mkdir calls
    ffmpeg -v error -stream_loop 5 -i examples/june/fr-test1.opus -ac 2 call.wav
    ffmpeg -v error -i examples/june/fr-test1.opus memo.m4a -ar 16000 -f s16le calls/one.raw\n""",
    "models.md": ENROLLED
    + "cp corpora/background/manifest.csv background.csv\ncp corpora/zh-en/manifest.csv mine.csv\n",
}
# Waits for a server that the block before started.
WAIT = "curl -s --retry 60 --retry-delay 1 --retry-connrefused -o /dev/null http://127.0.0.1:8000/health\n"


def script_of(page):
    lines = [GIVEN.get(page.name, "")]
    for kind, code in BLOCK.findall(page.read_text()):
        if kind == "console":
            code = "".join(re.findall(r"^\$ (.*\n)", code, re.MULTILINE))
            code = re.sub(r"(samevoice serve .*)\n", rf"\1 --port 8000 &\n{WAIT}", code)
        lines.append(f"{sys.executable} - <<'PYTHON'\n{code}PYTHON\n" if kind == "python" else code)
    return "".join(lines)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda page: page.name)
def test_the_examples_run(page, examples, tmp_path, request):
    script = re.sub(r"\b(8000|8786)\b", free_port(), script_of(page))
    if missing := [name for name in ("bash", "curl", "ffmpeg") if not shutil.which(name)]:
        pytest.skip(f"{missing[0]} is not installed")
    if "campplus" in script:
        request.getfixturevalue("with_campplus")
    if "corpora/" in script:
        write_tiny_corpora(request.getfixturevalue("shared"), tmp_path / "corpora")
    (tmp_path / "examples").symlink_to(examples)
    environment = os.environ | {"SAMEVOICE_TOKEN": "the-token-of-the-docs", "no_proxy": "127.0.0.1"}
    with (tmp_path / "log").open("w+") as log:
        shell = subprocess.Popen(
            ["bash", "-exo", "pipefail", "-c", script],
            cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            start_new_session=True,
        )  # fmt: skip
        try:
            status = shell.wait(timeout=600)
        finally:
            subprocess.run(["pkill", f"-{signal.SIGKILL:d}", "--session", str(shell.pid)], check=False)
    printed = (tmp_path / "log").read_text()
    assert status == 0, printed[-3000:]
    assert not re.search(r'\{"error"|Traceback|Usage:', printed), printed[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_imports_are_public(page):
    text = page.read_text()
    assert not re.findall(r"(?:from|import) samevoice\.\w", text)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
        ]
