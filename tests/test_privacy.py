"""Nothing that samevoice loads leaves files in the home folder, or reaches for the network."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from tiny_encoders import saved, tiny_encoder

# A network of its own, with only loopback: if telemetry ever comes back, it still gets nowhere.
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]

COMMANDS = """
samevoice() { "$PYTHON" -m samevoice "$@"; }
samevoice enroll voices.db --model "$ENCODER" --speaker June --language French "$CLIPS"/fr-enrol1.opus
samevoice identify voices.db "$CLIPS"/fr-test1.opus
"""
ON_WORKERS = """
import os, distributed, samevoice
from samevoice.cluster import connected

options = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
assert os.environ.pop("ORT_DISABLE_TELEMETRY")  # workers on other machines would not inherit it
with distributed.LocalCluster(n_workers=1, host="127.0.0.1", **options) as workers:
    with connected(workers.scheduler_address):
        found = samevoice.embed([os.environ["CLIPS"] + "/fr-test1.opus"] * 2, os.environ["ENCODER"])
    assert len(found.vectors) == 2
    assert all(workers.get_client().run(lambda: "onnxruntime" in __import__("sys").modules).values())
"""


def test_importing_any_part_turns_telemetry_off_before_onnx_runtime_loads():
    code = (
        "import os, sys, samevoice.parallel\n"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).split() == [b"1", b"False"]


@pytest.mark.parametrize(
    "program", [["sh", "-ec", COMMANDS], [sys.executable, "-c", ON_WORKERS]], ids=["commands", "workers"]
)
def test_the_home_stays_empty_and_only_loopback_is_reached(examples, tmp_path, program):
    if not all(map(shutil.which, ["unshare", "ip", "strace"])):
        pytest.skip("unshare, ip or strace is not installed")
    traced = [*ISOLATED, "strace", "-f", "--seccomp-bpf", "-e", "trace=%network", "-o", tmp_path / "calls"]
    if subprocess.run([*traced, "true"], capture_output=True).returncode:
        pytest.skip("network namespaces or tracing are not allowed here")
    (home := tmp_path / "home").mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | {
        "HOME": home,
        "PYTHON": sys.executable,
        "ENCODER": saved(tiny_encoder(), tmp_path),
        "CLIPS": examples / "june",
    }
    subprocess.run([*traced, *program], env=environment, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    assert list(home.rglob("*")) == []
    calls = (tmp_path / "calls").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses == ({"127.0.0.1"} if ON_WORKERS in program else set())
    assert "htons(53)" not in calls  # a resolver on loopback would pass a look-up on
