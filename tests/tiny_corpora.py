"""Small parts of the development corpora, under the names that the docs and the recipes use."""

import csv
from itertools import groupby


def write_tiny_corpora(shared, folder, bilinguals=9, speakers=9):
    """zh-en with one enrolment and two tests in each language, and a few background speakers of each."""

    def rows(corpus):
        with (shared / "corpora" / corpus / "manifest.csv").open(newline="", encoding="utf-8") as file:
            return [row | {"path": shared / "corpora" / corpus / row["path"]} for row in csv.DictReader(file)]

    by_speaker = [list(own) for _, own in groupby(rows("background"), lambda row: row["speaker"])]
    usable = [
        own for own in by_speaker if len(own) >= 4 and own[0]["text"] and own[0]["source"] == "common-voice"
    ]
    chosen = {
        "zh-en": [
            row
            for row in rows("zh-en")
            if row["speaker"] <= f"s{bilinguals:02}" and row["path"].stem in ("enrol1", "test1", "test2")
        ],
        "background": [
            row
            for language in ("en", "zh")
            for own in [own for own in usable if {row["language"] for row in own} == {language}][:speakers]
            for row in own[:4]
        ],
    }
    for corpus, kept in chosen.items():
        (folder / corpus).mkdir(parents=True)
        with (folder / corpus / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, kept[0])
            writer.writeheader()
            writer.writerows(kept)
    return folder / "zh-en/manifest.csv", folder / "background/manifest.csv"


def cells(printed, first):
    """The cells after the first, in each row of a table that starts with it."""
    rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in printed.splitlines())
    return [row[1:] for row in rows if row[0] == first]
