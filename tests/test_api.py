"""The public API, and the order of the layers behind it."""

import ast
import re
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import samevoice as api

SOURCE = Path(api.__file__).parent
ARCHITECTURE = (Path(__file__).parent.parent / "docs/architecture.md").read_text()


def test_each_folder_imports_only_from_those_below_it():
    layers = re.findall(r"^\| `(\w+)/` \|", ARCHITECTURE, re.MULTILINE)
    assert set(layers) == {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    for path in SOURCE.rglob("*.py"):
        folder = path.relative_to(SOURCE).parts[0]
        forbidden = layers[: layers.index(folder)] if folder in layers else layers
        for node in ast.walk(ast.parse(path.read_text())):
            if (
                isinstance(node, ast.ImportFrom)
                and node.module.startswith("samevoice")
                and path.stem != "__main__"
            ):
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                assert not set(used) & set(forbidden), f"{path} imports {node.module}"


def test_every_public_name_imports_and_is_documented():
    page = (Path(__file__).parent.parent / "docs/python.md").read_text()
    for name in dir(api):
        assert getattr(api, name).__name__ == name
        assert re.search(rf"`{name}\b", page), name


def test_version(samevoice):
    assert samevoice("--version").out == f"samevoice {version('samevoice')}\n"


def test_bulk_calls_report_a_bad_file_alike_and_a_stranger_is_false(examples, tmp_path):
    june, gone = examples / "june/fr-enrol1.opus", tmp_path / "gone.wav"
    with api.Gallery(tmp_path / "voices.db") as gallery:
        enrolled, *failures = gallery.enroll_many([api.Entry("June", june), api.Entry("June", gone)])
        failures += [*gallery.identify_many([gone]), *gallery.verify_many("June", [gone])]
        failures += api.embed([june, gone]).errors
        assert enrolled
        assert failures == [api.Failure(str(gone), "no such file or directory")] * 4
        assert gallery.identify(examples / "june/fr-test1.opus")
        assert not gallery.identify(examples / "carlo/it-test1.opus")


def test_train_save_and_score(examples, tmp_path):
    api.save_model(api.train("gmm-ubm", examples / "manifest.csv", components=4), tmp_path / "model")
    (trials := tmp_path / "trials.txt").write_text(
        "1 june/fr-enrol1.opus june/fr-test1.opus\n0 june/fr-enrol1.opus carlo/it-test1.opus\n"
    )
    found = api.score(trials, tmp_path / "model", root=examples)
    assert found.scores[0] > found.scores[1]
    assert found.metrics()["eer"] == 0


def test_a_fusion_of_two_encoders_embeds_adapts_and_is_stored(examples, tmp_path, with_campplus):
    paths = sorted(examples.glob("*/*-test1.opus"))
    names = ["campplus", "builtin"]
    fusion = api.load_model("+".join(names), precision="float32")
    parts = [api.embed(paths, api.load_model(name, precision="float32")) for name in names]
    both = api.embed(paths, fusion)
    np.testing.assert_allclose(both.vectors, np.hstack([one.vectors for one in parts]), atol=1e-4)

    recordings = [fusion.represent(path, enrolling=True) for path in paths]
    adapted = fusion.system.adapted([one.arrays for one in recordings], [path.parent.name for path in paths])
    for before, after in zip(fusion.system.parts, adapted.parts, strict=True):
        assert np.abs(before.whitening.transform - after.whitening.transform).max() > 0.01
    api.save_model(api.Model("fusion", adapted, None), tmp_path / "model")
    both.save(tmp_path / "both.npz")
    (tmp_path / "trials.txt").write_text(f"{paths[0]} {paths[1]}\n{paths[0]} {paths[2]}\n")
    stored = api.load_model(tmp_path / "model", precision="float32")
    from_audio = api.score(tmp_path / "trials.txt", stored).scores
    from_archive = api.score(tmp_path / "trials.txt", stored, embeddings=tmp_path / "both.npz").scores
    assert from_archive == pytest.approx(from_audio, abs=1e-3)
