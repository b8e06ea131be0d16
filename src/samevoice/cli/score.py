"""`samevoice score`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import samevoice
from samevoice.cli import options
from samevoice.cli.evaluate import Prior
from samevoice.cli.models import choose_model
from samevoice.cli.terminal import notice, print_json, print_line
from samevoice.errors import SamevoiceError
from samevoice.outputs import SCORES, check_output


def score(
    trial_list: Annotated[Path, Argument(metavar="TRIALS", help="A Kaldi, VoxCeleb or NIST trial list.")],
    embeddings: Annotated[Path | None, Option(help="Score from this archive, as embed writes it.")] = None,
    manifest: Annotated[
        Path | None, Option(metavar="LIST", help="Score audio, finding the names in this manifest or folder.")
    ] = None,
    root: Annotated[
        Path | None, Option(help="Score audio, taking the names as paths under this folder.")
    ] = None,
    enrolments: Annotated[
        Path | None, Option(help="The recordings of each enrolled name: spk2utt, or NIST's enrolment table.")
    ] = None,
    model: options.ModelOption = None,
    plda: Annotated[
        Path | None, Option(metavar="NPZ|LIST", help="Score by PLDA, trained on these other speakers.")
    ] = None,
    cohort: Annotated[
        Path | None, Option(metavar="NPZ|LIST", help="Apply AS-norm against these other people's recordings.")
    ] = None,
    top: Annotated[
        int | None, Option(help="How many of the cohort's closest recordings count.", show_default="300")
    ] = None,
    output: Annotated[Path | None, Option(help="Write the scores here, not to standard output.")] = None,
    prior: Prior = 0.01,
    device: options.Device = "cpu",
    precision: options.Precision = "int8",
    scheduler: options.Scheduler = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the metrics as JSON, in place of the scores.")
    ] = False,
) -> None:
    """Score a list of trials, and measure the errors if it has a key."""
    from samevoice.evaluation import metrics

    metrics.bayes_threshold(prior)
    if output:
        check_output(output, SCORES, trial_list, enrolments, plda, cohort)
    scorer = (
        model if embeddings else samevoice.load_model(choose_model(model), device=device, precision=precision)
    )
    with samevoice.connected(scheduler):
        found = samevoice.score(
            trial_list,
            scorer,
            embeddings=embeddings,
            manifest=manifest,
            root=root,
            enrolments=enrolments,
            plda=plda,
            cohort=cohort,
            top=top,
        )
    if as_json and found.trials.target is None and output is None:
        raise SamevoiceError(f"{trial_list}: has no key, so --json has no metrics to print; add --output")
    if plda or cohort:
        notice("Scores by --plda or --cohort are not calibrated, so they have no actual DCF or Cllr.")
    elif not found.calibrated:
        notice(
            "These scores are cosine similarities, not likelihood ratios; samevoice adapt calibrates a model."
        )
    if output:
        found.save(output)
    elif not as_json:
        sys.stdout.writelines(found.text())
    figures = found.metrics(prior)
    if as_json:
        print_json(figures)
    else:
        (print_line if output else notice)(_in_words(figures))


def _in_words(figures: dict[str, float | None]) -> str:
    forms = {
        "trials": "{:,} trials",
        "targets": "{:,} targets",
        "eer": "EER {:.3f}%",
        "min_dcf": "minDCF {:.4f}",
        "actual_dcf": "actual DCF {:.4f}",
        "cllr": "Cllr {:.4f}",
    }
    return ", ".join(
        form.format(figures[name]) for name, form in forms.items() if figures.get(name) is not None
    )
