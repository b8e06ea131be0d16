import json
import re
from html.parser import HTMLParser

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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--system", "gmn"], "no system called 'gmn'"),
        (["--features", "lpcc"], "add --system"),
        (["--system", "gmm", "--background", "LIST"], "shares speakers"),
        (["--report", "LIST"], "would be overwritten"),
        (["--figure", "a.wav"], "add --report"),
    ],
)
def test_mistakes_are_explained(samevoice, examples, tmp_path, arguments, message):
    manifest = tmp_path / "list.csv"
    manifest.write_text(f"path,speaker\n{read_manifest(examples)[0].path},Ana\n")
    printed = samevoice("evaluate", manifest, *(manifest if one == "LIST" else one for one in arguments))
    assert (printed.status, printed.out) == (1, "")
    assert re.search(message, printed.err)
