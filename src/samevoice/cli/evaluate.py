"""`samevoice evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import samevoice
from samevoice.cli import options
from samevoice.cli.models import choose_model
from samevoice.cli.terminal import notice, print_json, print_line, print_table
from samevoice.cli.train import Distances, Reading, Smoothing
from samevoice.errors import SamevoiceError
from samevoice.outputs import REPORT, check_output

Prior = Annotated[float, Option(help="The prior of a target, in detection costs.")]


def evaluate(
    corpus: Annotated[Path, Argument(metavar="LIST", help="A manifest or a folder of labelled recordings.")],
    system: Annotated[list[str] | None, Option(help="A system to train and measure. Repeatable.")] = None,
    model: Annotated[list[str] | None, Option(help="A model to measure as it is. Repeatable.")] = None,
    background: Annotated[
        Path | None,
        Option(metavar="LIST", help="Other speakers, to train systems on. Without it: the enrolment audio."),
    ] = None,
    features: options.Features = None,
    components: options.Components = None,
    background_language: Annotated[
        list[str] | None, Option(metavar="CODE", help="Train on only this language. Repeatable.")
    ] = None,
    smoothing: Smoothing = None,
    reading: Reading = None,
    distance: Distances = None,
    enrol_seconds: Annotated[float, Option(help="Speech to enrol, over all of a speaker's languages.")] = 20,
    token_seconds: Annotated[float, Option(help="Speech in each test.")] = 5,
    split: Annotated[
        list[str] | None,
        Option(help="The enrolment's languages: zh, zh+en, zh:70+en:30 or first. Repeatable."),
    ] = None,
    condition: Annotated[
        str, Option(help="A simulated channel for the tests: telephone, microphone, room, noise or codec.")
    ] = "clean",
    mixed_tests: Annotated[bool, Option(help="Also test on tokens that join two languages.")] = True,
    true_languages: Annotated[
        bool, Option("--true-languages", help="Tell lid-norm and pr-norm the language of each test.")
    ] = False,
    detector: Annotated[
        Literal["network", "phones"], Option(help="Of speech. phones is the bilingual paper's method.")
    ] = "network",
    normalise: Annotated[bool, Option(help="Normalise by the other speakers, as a gallery does.")] = True,
    false_accept: options.FalseAccept = 0.01,
    prior: Prior = 0.01,
    resamples: Annotated[int, Option(help="Draws of the bootstrap over speakers.")] = 1000,
    seed: Annotated[int, Option(min=0, help="For training and for the bootstrap.")] = 0,
    per_speaker: Annotated[bool, Option("--per-speaker", help="Also print each speaker's accuracy.")] = False,
    scores: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write every trial's score here.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write tables and plots here.")
    ] = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="The recording whose pr-norm weights the report draws.")
    ] = None,
    figure_language: Annotated[
        str | None, Option(metavar="CODE", help="Its language, if the list does not give it.")
    ] = None,
    scheduler: options.Scheduler = None,
    cache: options.Cache = True,
    as_json: options.Json = False,
) -> None:
    """Measure systems and models on a labelled corpus, within and across languages."""
    from samevoice.corpus.languages import language_code
    from samevoice.evaluation import tables
    from samevoice.evaluation.score_table import SCORE_TABLE

    for_training = {
        "--features": features,
        "--components": components,
        "--background-language": background_language,
        "--smoothing": smoothing is not None,
        "--reading": reading,
        "--distance": distance,
    }
    if not system and (given := [name for name, value in for_training.items() if value]):
        raise SamevoiceError(f"{given[0]} is for training: add --system")
    if figure and not report:
        raise SamevoiceError("--figure chooses a recording for the report: add --report")
    if figure_language and not figure:
        raise SamevoiceError("--figure-language describes a recording: add --figure")
    if scores:
        if report and scores.resolve() == report.resolve():
            raise SamevoiceError(f"{scores}: --scores and --report need a file each")
        check_output(scores, SCORE_TABLE)
    # What the report needs is tried first, so that a long run does not end in an error.
    drawn = samevoice.read_speech(figure) if figure else None
    drawn_language = figure_language and language_code(figure_language)
    if report:
        from samevoice.evaluation.report import write_report

        check_output(report, REPORT)
    protocol = samevoice.Protocol(
        enrol_seconds,
        token_seconds,
        split or (),
        condition,
        normalise,
        false_accept,
        prior,
        resamples,
        seed,
        mixed_tests,
        true_languages,
        detector,
    )
    training = samevoice.Options(
        features,
        components,
        tuple(map(language_code, background_language or ())),
        seed,
        smoothing,
        reading,
        tuple(distance or ()),
    )
    models = list(dict.fromkeys(model or ([] if system else [choose_model(None)])))
    with options.working(scheduler, cache):
        found = samevoice.evaluate(
            corpus, system or (), models, background=background, options=training, protocol=protocol
        )
    for note in found.notes:
        notice(note)
    if as_json:
        print_json(found.to_json())
    else:
        shown = [
            tables.by_condition(found, "accuracy"),
            tables.by_condition(found, "eer"),
            tables.summary(found),
        ]
        shown += [tables.gains(found)] if len(found.models) > 1 else []
        shown += [tables.per_speaker(found)] if per_speaker else []
        for table in shown:
            print_table(table.columns, table.rows, table.title)
            print_line("")
        print_line(f"In brackets: 95% intervals from {resamples} resamples of the speakers.")
    if scores:
        found.write_scores(scores)
    if report:
        write_report(found, report, drawn, drawn_language)
