import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from samevoice.corpus.manifests import read_manifest

QUICK = ["--enrol-seconds", 8, "--resamples", 50]


def test_a_system_needs_no_background_and_differences_are_paired(samevoice, examples):
    printed = samevoice("evaluate", examples, "--system", "gmm", "--model", "builtin", "--json", *QUICK)
    found = json.loads(printed.out)
    assert "no background" in printed.err
    gmm, builtin = (row for row in found["results"] if row["test"] == "es")
    assert (gmm["system"], builtin["system"], gmm["tokens"]) == ("gmm", "builtin", builtin["tokens"])
    assert gmm["intervals"] == {}  # one speaker is tested in Spanish
    assert found["summaries"][0]["accuracy_same"] > 80
    (gain,) = (row for row in found["differences"] if row["test"] is None)
    assert gain["eer"] == pytest.approx(found["summaries"][1]["eer"] - found["summaries"][0]["eer"], abs=1e-3)
    assert gain["intervals"]["eer"][0] <= gain["eer"] <= gain["intervals"]["eer"][1]


def test_the_report_stands_alone_and_names_stay_text(samevoice, examples, tmp_path):
    pytest.importorskip("matplotlib")
    rows = (
        f"{one.path},<script>{one.speaker},{one.language},{one.role}\n" for one in read_manifest(examples)
    )
    (tmp_path / "list.csv").write_text("path,speaker,language,role\n" + "".join(rows))
    report = tmp_path / "report.html"
    printed = samevoice("evaluate", tmp_path / "list.csv", "--per-speaker", "--report", report, *QUICK)
    assert printed.status == 0
    assert "<script>Allison Smith" in printed.out

    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page = report.read_text(encoding="utf-8")
    parser.feed(page)
    assert "&lt;script&gt;Allison Smith" in page
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert [attributes["src"][:10] for tag, attributes in tags if tag == "img"] == ["data:image"] * 2
    # The report may be replaced, so the next run gets as far as its own mistake.
    assert "no such file" in samevoice("evaluate", tmp_path / "none.csv", "--report", report).err


def test_the_page_and_the_terminal_agree_and_phones_are_in_the_files_language(samevoice, examples, tmp_path):
    pytest.importorskip("matplotlib")
    stored = Path(__file__).parents[1] / "models/stored/format-1"
    report, scores = tmp_path / "report.html", tmp_path / "scores.csv"
    arguments = (
        *("evaluate", examples, "--system", "gmm", "--system", "fusion", "--components", 2, "--smoothing", 0),
        *("--model", stored / "pr-norm", "--true-languages", "--report", report, "--scores", scores),
        *("--figure", examples / "allison/es-test1.opus", *QUICK),
    )
    printed = samevoice(*arguments)
    assert "paired differences from fusion" in printed.out, printed.err
    assert "accuracy %, first to en+es" in printed.out
    assert scores.read_text().startswith("system,split,test,")
    page = report.read_text(encoding="utf-8")
    assert "Paired differences from fusion" in page
    assert "The phones are those of its language, es." in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--system", "gmn"], "no system called 'gmn'"),
        (["--features", "lpcc"], "add --system"),
        (["--system", "gmm", "--background", "LIST"], "shares speakers"),
        (["--report", "LIST"], "would be overwritten"),
        (["--figure", "a.wav"], "add --report"),
        (["--smoothing", 0], "--smoothing is for training"),
        (["--true-languages"], "only lid-norm and pr-norm"),
        (["--scores", "LIST"], "would be overwritten"),
    ],
)
def test_mistakes_are_explained(samevoice, examples, tmp_path, arguments, message):
    manifest = tmp_path / "list.csv"
    manifest.write_text(f"path,speaker\n{read_manifest(examples)[0].path},Ana\n")
    printed = samevoice("evaluate", manifest, *(manifest if one == "LIST" else one for one in arguments))
    assert (printed.status, printed.out) == (1, "")
    assert re.search(message, printed.err)
