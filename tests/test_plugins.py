"""The package of docs/plugins.md, laid out as pip installs it, and used as a researcher would."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import samevoice as api
from samevoice import cache, systems
from samevoice.models.store import assemble, flatten

PAGE = (Path(__file__).parent.parent / "docs/plugins.md").read_text()
FILES = dict(re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
ENTRY_POINTS = tomllib.loads(FILES.pop("pyproject.toml"))["project"]["entry-points"]


def install(site, package, entry_points, files):
    (info := site / f"{package.replace('-', '_')}-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
    sections = [
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
        for group, points in entry_points.items()
    ]
    (info / "entry_points.txt").write_text("".join(sections))
    for name, text in files.items():
        (site / name).write_text(text)


@dataclass
class Site:
    folder: Path

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))
        self.restart()

    def restart(self):
        """Forget what a new process would not know."""
        for path in self.folder.glob("*.py"):
            sys.modules.pop(path.stem, None)
        for remembered in (cache.source_digest, cache.foreign_digest, systems._warn_of_namesakes):
            remembered.cache_clear()


@pytest.fixture
def site(tmp_path, monkeypatch, examples):
    site = Site(tmp_path / "site-packages")
    install(site.folder, "my-voices", ENTRY_POINTS, FILES)
    monkeypatch.syspath_prepend(site.folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(examples)
    yield site
    site.restart()


@pytest.fixture
def untrained(site):
    """A model of the system, without the cost of training."""
    return lambda: api.Model("mine", systems.system_class("mean-cepstrum")("mfcc", np.ones(19)), None)


def in_new_process(site, *arguments):
    path = os.pathsep.join([str(site.folder), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)


def test_the_commands_of_the_page_work_and_so_does_the_service(site, samevoice):
    printed = {}
    for line in re.findall(r"^samevoice (.*)", PAGE.split("```text")[1].split("```")[0], re.MULTILINE):
        result = printed[line.split()[0]] = samevoice(*shlex.split(line))
        assert result.status == 0, result.err
    assert list(printed) == ["models", "evaluate", "train", "enroll", "identify", "embed"]
    assert "The shape of the long-term" in printed["models"].out
    assert np.load("june.npz")["embeddings"].shape == (5, 80 + 192)

    fresh = in_new_process(
        site, "-m", "samevoice", "identify", "voices.db", "examples/june/fr-test1.opus", "--json"
    )
    answer = json.loads(fresh.stdout)
    assert "June" in answer["candidates"][0]["speaker"]

    testclient = pytest.importorskip("fastapi.testclient")
    with (
        api.Gallery("voices.db") as gallery,
        testclient.TestClient(api.create_app(gallery, "a-token-for-the-test")) as client,
    ):
        served = client.post(
            "/v1/identify",
            files={"file": Path("examples/june/fr-test1.opus").read_bytes()},
            headers={"Authorization": "Bearer a-token-for-the-test"},
        )
    assert served.json()["candidates"] == answer["candidates"]


def test_an_encoder_trains_in_a_fusion_and_follows_its_weights(site):
    def trained():
        return api.train("spectrum+mean-cepstrum", api.read_manifest("examples/manifest.csv")[3:])

    Path("weights").write_text("first")
    site.edit("my_encoder.py", '"1"', '__import__("pathlib").Path("weights").read_text()')
    api.save_model(model := trained(), "fused")
    pair = "examples/june/fr-test1.opus", "examples/june/fr-test2.opus"
    assert api.compare(*pair, "fused").llr == api.compare(*pair, model).llr

    Path("weights").write_text("second")
    site.restart()
    with pytest.raises(
        api.ModelError, match="plugin:spectrum: not the encoder that this model was fitted to"
    ):
        api.load_model("fused")
    assert trained().fingerprint != model.fingerprint


def test_an_encoder_is_given_the_speech_and_no_folder_takes_its_place(site):
    clip = "examples/june/fr-test1.opus"
    spectrum = api.fbank(api.read_speech(clip).samples).mean(axis=0)
    np.testing.assert_allclose(api.embed(clip, "spectrum").vectors[0], spectrum - spectrum.mean())
    with api.Gallery("voices.db", "spectrum") as gallery:
        gallery.enroll("June", clip)
    api.save_model(api.load_model("builtin"), "spectrum")
    with api.Gallery("voices.db") as gallery:
        assert gallery.model.system.dimensions == 80


def test_a_trained_encoder_that_was_not_saved_is_not_mistaken_for_the_bare_one(site):
    trained = assemble("spectrum", "spectrum", *flatten(api.load_model("spectrum")))
    with pytest.raises(api.ModelError, match="no such model"):
        api.load_model(trained.name)


def test_an_edit_changes_what_is_cached_and_remakes_a_gallery(site, untrained):
    api.save_model(before := untrained(), "model")
    keys = before.source_digest, before.system.training_digest()
    with api.Gallery("voices.db", "model") as gallery:
        gallery.enroll("June", "examples/june/fr-test1.opus")
    site.edit("my_system.py", "/ self.spread", "/ self.spread + 100")
    after = untrained()
    assert not {after.source_digest, after.system.training_digest()} & set(keys)
    with api.Gallery("voices.db") as gallery:
        [candidate] = gallery.identify("examples/june/fr-test1.opus").to_json()["candidates"]
    assert candidate["similarity"] == pytest.approx(0, abs=1e-3)


def test_the_cache_sees_what_a_plugin_uses_of_samevoice_and_a_gallery_does_not(site, untrained, monkeypatch):
    before, read = untrained(), Path.read_bytes
    fingerprint, key = before.fingerprint, before.system.training_digest()
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * (path.name == "cepstra.py"))
    site.restart()
    assert untrained().fingerprint == fingerprint
    assert untrained().system.training_digest() != key


def test_workers_on_a_cluster_load_the_plugin_themselves(site, monkeypatch):
    distributed = pytest.importorskip("distributed")
    clips = sorted(Path("examples/june").iterdir())
    with distributed.LocalCluster(
        n_workers=1, host="127.0.0.1", dashboard_address=None, silence_logs=50,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as local:  # fmt: skip
        here = api.embed(clips, "spectrum").vectors
        with api.connected(local.scheduler_address):
            np.testing.assert_array_equal(api.embed(clips, "spectrum").vectors, here)
            late = {"samevoice.encoders": {"late": "late:Spectrum"}}
            install(Path("later"), "late", late, {"late.py": FILES["my_encoder.py"]})
            monkeypatch.syspath_prepend(Path("later").resolve())
            with pytest.raises(api.SamevoiceError, match="a worker cannot import late"):
                api.embed(clips, "late")


@pytest.mark.parametrize("name", ["trap", "trap:Trap", "mean-cepstrum+trap", "plugin:trap"])
def test_a_model_folder_cannot_have_anything_imported(site, name):
    api.save_model(api.load_model("spectrum"), "model")
    trap = {"trap.py": "open('sprung', 'w').close()"}
    install(Path("model"), "trap", {group: {"trap": "trap:Trap"} for group in ENTRY_POINTS}, trap)
    (site.folder / "trap.py").write_text(trap["trap.py"])
    description = Path("model/model.json")
    replaced = "plugin:spectrum" if name.startswith("plugin:") else "embedding"
    description.write_text(description.read_text().replace(replaced, name))
    with pytest.raises(api.PluginError, match=r"model: no .*'trap"):
        api.load_model("model")
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "import numpy",
            "import absent_library, numpy",
            "cannot be imported (ModuleNotFoundError: No module",
        ),
        ("import numpy", "raise SystemExit(3)\nimport numpy", "cannot be imported (SystemExit: 3)"),
        ("(System)", "", "is my_system:MeanCepstrum, not a subclass of samevoice.System"),
        ("def stack", "def heap", "lacks stack"),
        ('name = "mean-cepstrum"', "", 'must set name = "mean-cepstrum"'),
    ],
)
def test_a_broken_plugin_is_explained_and_harms_no_other(site, samevoice, old, new, cause):
    site.edit("my_system.py", old, new)
    message = f"the system 'mean-cepstrum' from the package my-voices {cause}"
    with pytest.raises(api.PluginError, match=re.escape(message)):
        api.train("mean-cepstrum", "examples/manifest.csv")
    listed = {
        row["model"]: row for row in map(json.loads, samevoice("models", "list", "--json").out.splitlines())
    }
    assert message in listed["mean-cepstrum"]["error"]
    assert (listed["mean-cepstrum"]["installed"], listed["spectrum"]["installed"]) == (False, True)


def test_ready_models_look_for_no_plugins(site, monkeypatch):
    monkeypatch.setattr("samevoice.plugins.installed", lambda: pytest.fail("searched for plug-ins"))
    assert api.load_model("builtin+builtin").fingerprint
    assert api.load_model(Path(__file__).parent / "models/stored/format-1/gmm-ubm+ivector").fingerprint


def test_names_that_clash(site, samevoice, caplog):
    offered = dict.fromkeys(["spectrum", "gmm-ubm", "builtin", "a+b"], "my_system:MeanCepstrum")
    install(site.folder, "rival", {"samevoice.systems": offered}, {})
    install(site.folder, "garbled", {"samevoice.systems]\nno equals sign\n[other": {}}, {})
    site.restart()
    with pytest.raises(api.PluginError, match="'spectrum' is offered more than once, by my-voices and rival"):
        api.load_model("spectrum")
    assert systems.system_class("gmm-ubm").__module__ == "samevoice.systems.gmm_ubm"
    assert "'gmm-ubm' from the package rival is ignored" in caplog.text
    rows = map(json.loads, samevoice("models", "list", "--json").out.splitlines())
    assert [row["model"] for row in rows if "plugin" in row and not row["error"]] == ["mean-cepstrum"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return -np.array([np", "return np.nan * np.array([np", "score gave a score that is not finite"),
        ("for test in tests])", "for test in tests]).ravel()", r"score gave the shape \(4,\)"),
        ('{"mean": extract', '{"frames": 7, "mean": extract', "represent gave int for 'frames'"),
        ('{"features": self.features}', '{"features": self.spread}', "state gave settings that are not JSON"),
    ],
)
def test_a_mistake_in_a_system_is_named(site, untrained, old, new, message):
    site.edit("my_system.py", old, new)
    model = untrained()
    with pytest.raises(api.PluginError, match=message):
        model.pair_scores([model.represent("examples/june/fr-test1.opus")] * 2)
        api.save_model(model, "model")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".mean(axis=0)", "", r"embed gave the shape \(\d+, 80\)"),
        ("return spectrum", "return float('nan') * spectrum", "not finite"),
        (
            "    def embed",
            "    def __init__(self):\n        open('gone.pt')\n\n    def embed",
            "cannot start .*gone",
        ),
    ],
)
def test_a_mistake_in_an_encoder_is_named(site, old, new, message):
    site.edit("my_encoder.py", old, new)
    with pytest.raises(api.ModelError, match=f"plugin:spectrum: .*{message}"):
        api.embed("examples/june/fr-test1.opus", "spectrum")


def test_a_class_that_no_entry_point_offers(site, untrained, caplog):
    offered = type(untrained().system)
    with pytest.raises(api.ModelError, match="given by its name"):
        api.train(offered, "examples/manifest.csv")
    with pytest.raises(api.ModelError, match="is a system, not a model"):
        api.load_model("mean-cepstrum")

    class Variant(offered):
        pass

    with pytest.raises(api.PluginError, match="would open as MeanCepstrum"):
        api.save_model(api.Model("mine", Variant("mfcc", np.ones(19)), None), "model")
    Variant.name = "variant"
    api.save_model(api.Model("mine", Variant("mfcc", np.ones(19)), None), "model")
    assert "opens only where an entry point offers the system 'variant'" in caplog.text
