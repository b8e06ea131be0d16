"""The recipes that fit small parameters and print the research tables, on a small part of the corpora."""

import json
import runpy
import shutil
import sys

import numpy as np
import pytest
from tiny_corpora import cells, write_tiny_corpora

pytest.importorskip("pyroomacoustics")

from recipes import campplus_int8, paper_tables, phone_recognisers, survey_tables
from samevoice import load_model, read_manifest
from samevoice.encoders.campplus.store import STATISTICS
from samevoice.language import recogniser

needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")


@pytest.fixture(scope="module")
def corpora(shared, tmp_path_factory):
    return write_tiny_corpora(shared, tmp_path_factory.mktemp("corpora"))


def run(monkeypatch, recipe, *arguments):
    monkeypatch.setattr(sys, "argv", [recipe, *map(str, arguments)])
    runpy.run_module(f"recipes.{recipe}", run_name="__main__")


def test_the_int8_statistics_have_the_shipped_form(corpora, with_campplus):
    measured = campplus_int8.measure(read_manifest(corpora[1])[:6])
    with np.load(STATISTICS) as shipped:
        assert {name: one.shape for name, one in measured.items()} == {
            name: shipped[name].shape for name in shipped
        }


@needs_espeak
def test_phone_recognisers_are_trained_and_measured(corpora, monkeypatch, tmp_path):
    background = read_manifest(corpora[1])
    monkeypatch.setattr(phone_recognisers, "SHIPPED", tmp_path)
    monkeypatch.setattr(phone_recognisers, "LANGUAGES", ("zh",))
    phone_recognisers.train(background)
    assert set(np.load(tmp_path / "zh.npz")) == set(np.load(recogniser.SHIPPED / "zh.npz"))
    [row] = cells(
        phone_recognisers.measure("zh", [one for one in background if one.language == "zh"][:4]), "zh"
    )
    assert 0 < float(row[3]) < 70


def test_the_papers_tables_are_printed(corpora, capsys):
    paper_tables.bilingual(corpora[0], read_manifest(corpora[1]))
    first = cells(capsys.readouterr().out, "1")[0]
    assert first[:3] == ["zh", "zh", "84.89"]
    assert float(first[3].split()[0]) > 60


def test_the_ablation_is_printed(corpora, capsys, monkeypatch):
    rows = [("fusion", "segment", (), False), ("lid-norm", "logs", (), True)]
    monkeypatch.setattr(paper_tables, "ABLATION", rows)
    paper_tables.ablation(corpora[0], read_manifest(corpora[1]))
    [baseline] = cells(capsys.readouterr().out, "fusion")
    assert float(baseline[3].split()[0]) > 60
    assert baseline[-1].startswith("+0.00")


def test_the_surveys_tables_are_printed(corpora, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(survey_tables, "PLOT", tmp_path / "plot.png")
    monkeypatch.setattr(survey_tables, "COMPONENTS", (2, 4))
    monkeypatch.setattr(survey_tables, "quarter", lambda background: background)
    for table in survey_tables.TABLES.values():
        table(*map(read_manifest, corpora))
    printed = capsys.readouterr().out
    assert float(cells(printed, "mfcc")[0][0].split()[0]) > 50
    assert "α: " in printed
    assert (tmp_path / "plot.png").stat().st_size > 10_000


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_only_missing_fixtures_are_stored(corpora, monkeypatch, tmp_path):
    for folder in (STATISTICS.parents[3] / "tests/models/stored/format-1").iterdir():
        if folder.name != "gmm-ubm":
            (tmp_path / folder.name).mkdir()
    run(monkeypatch, "stored_models", corpora[1], tmp_path)
    assert [path.parent.name for path in tmp_path.glob("*/trial.json")] == ["gmm-ubm"]
    assert len(json.loads((tmp_path / "gmm-ubm/trial.json").read_text())["scores"]) == 2
    assert load_model(tmp_path / "gmm-ubm").calibration is not None
