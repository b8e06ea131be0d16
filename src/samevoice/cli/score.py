"""`samevoice score`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.evaluate import Prior
from samevoice.cli.terminal import notice, print_json, print_line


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
    from samevoice.cli.models import choose_model
    from samevoice.cluster import connected
    from samevoice.corpus.scores import score_text
    from samevoice.corpus.trials import read_enrolments, read_trials
    from samevoice.errors import SamevoiceError
    from samevoice.evaluation.metrics import bayes_threshold
    from samevoice.evaluation.trial_inputs import Archive, represent_audio
    from samevoice.evaluation.trial_scores import Represent, score_trials, trial_metrics
    from samevoice.models.ready import load_model
    from samevoice.outputs import SCORES, check_output, writing

    if sum(source is not None for source in (embeddings, manifest, root)) > 1:
        raise SamevoiceError("give only one of --embeddings, --manifest and --root")
    bayes_threshold(prior)
    if output:
        check_output(output, SCORES, trial_list, enrolments)
    trials = read_trials(trial_list)
    if as_json and trials.target is None and output is None:
        raise SamevoiceError(f"{trial_list}: has no key, so --json has no metrics to print; add --output")
    groups = read_enrolments(enrolments) if enrolments else None
    represent: Represent
    if embeddings:
        archive = Archive.read(embeddings)
        reference = model or archive.model_name
        scorer = load_model(reference) if reference else None
        represent = partial(archive.represent, model=scorer)
    else:
        scorer = load_model(choose_model(model), device=device, precision=precision)
        folders = [root] if root else [trial_list.parent, Path()]
        represent = partial(represent_audio, model=scorer, folders=folders, manifest=manifest)
    with connected(scheduler):
        scores = score_trials(trials, represent, scorer, groups)

    calibrated = scorer is not None and scorer.calibration is not None
    if not calibrated:
        notice(
            "These scores are cosine similarities, not likelihood ratios; samevoice adapt calibrates a model."
        )
    heading = "LLR" if calibrated else "similarity"
    if output:
        with writing(output, SCORES) as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(score_text(trials, scores, heading, as_csv=output.suffix.lower() == ".csv"))
    elif not as_json:
        sys.stdout.writelines(score_text(trials, scores, heading))
    figures: dict[str, float | None] = {"trials": len(scores)}
    if trials.target is not None:
        figures |= trial_metrics(scores, trials.target, prior, calibrated=calibrated)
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
