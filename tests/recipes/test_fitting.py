"""The recipes that fit back ends and print the docs' tables, on a small part of the corpora."""

import json
import runpy
import shutil
import sys

import numpy as np
import pytest
from tiny_corpora import write_tiny_corpora

pytest.importorskip("pyroomacoustics")

from recipes import campplus_int8, paper_tables, phone_recognisers, survey_tables
from recipes.back_end import ablation, fit, utterances
from recipes.material import unseen_channels
from samevoice import compare, load_model, read_manifest
from samevoice.encoders.campplus.store import STATISTICS
from samevoice.language import recogniser

needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")


@pytest.fixture(scope="module")
def corpora(shared, tmp_path_factory):
    return write_tiny_corpora(shared, tmp_path_factory.mktemp("corpora"))


@pytest.fixture
def small_groups(monkeypatch):
    """Eighteen background speakers have to fill every role."""
    monkeypatch.setattr(fit, "MIN_GROUP_SPEAKERS", 3)
    monkeypatch.setattr(fit, "MIN_LANGUAGE_SPEAKERS", 3)
    monkeypatch.setattr(utterances, "is_kept_out", lambda _: True)
    monkeypatch.setattr(unseen_channels, "_ROOMS", 1)


def run(monkeypatch, recipe, *arguments):
    monkeypatch.setattr(sys, "argv", [recipe, *map(str, arguments)])
    runpy.run_module(f"recipes.{recipe}", run_name="__main__")


def cells(printed, first):
    """The cells after the first, in each row of a table that starts with it."""
    rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in printed.splitlines())
    return [row[1:] for row in rows if row[0] == first]


def test_a_back_end_is_fitted_to_any_encoder(corpora, small_groups, examples):
    data = utterances.corpora("small", *corpora)
    rest = fit.without_fold(data, 0)
    assert len({one.clean.speaker for one in rest.bilingual}) == 6
    model, enrolled = fit.fit_model("small", rest), examples / "june/fr-enrol1.opus"
    same, other = (
        compare(enrolled, examples / f"{one}-test1.opus", model).llr for one in ("june/fr", "carlo/it")
    )
    assert same > 0 > other


def test_the_ablation_prints_its_tables(corpora, small_groups, with_campplus, capsys):
    study = ablation.Study("campplus", *corpora)
    study.unseen = study.background  # too few are kept for testing to make a gallery
    for table in ("stages", "decisions", "lid_norm", "pr_norm", "languages"):
        getattr(study, table)()
    printed = capsys.readouterr().out
    assert float(cells(printed, "clean")[0][4]) > 80  # members named
    assert len(cells(printed, "LID-norm")) == len(cells(printed, "zh-en clean")) == 1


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
    assert float(first[3].split()[0]) > 80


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


def test_the_builtin_model_is_trained(corpora, monkeypatch, examples, tmp_path):
    run(monkeypatch, "builtin", corpora[1], "--output", tmp_path / "model")
    enrolled = examples / "june/fr-enrol1.opus"
    same, other = (
        compare(enrolled, examples / f"{one}-test1.opus", tmp_path / "model").llr
        for one in ("june/fr", "carlo/it")
    )
    assert same > other
