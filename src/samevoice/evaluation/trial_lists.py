"""`score`: from a trial list to its scores and, if it has a key, its error rates."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from samevoice.arrays import Array
from samevoice.corpus.scores import score_text
from samevoice.corpus.trials import TrialList, read_enrolments, read_trials
from samevoice.errors import SamevoiceError
from samevoice.evaluation import metrics
from samevoice.evaluation.trial_back_ends import ModelBackEnd, VectorBackEnd
from samevoice.evaluation.trial_background import LEAST_COHORT, Background
from samevoice.evaluation.trial_inputs import Archive, represent_audio
from samevoice.evaluation.trial_norm import TOP, as_norm
from samevoice.evaluation.trial_scores import Represent, represented_sides, score_trials
from samevoice.models.loading import ModelLike, load_model
from samevoice.outputs import SCORES, writing
from samevoice.systems.embedding import embedding_system

Location = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class TrialScores:
    trials: TrialList
    scores: Array  # one for each line of the list
    calibrated: bool  # whether they are log-likelihood ratios, and not mere similarities

    def text(self, *, as_csv: bool = False) -> Iterator[str]:
        return score_text(self.trials, self.scores, "LLR" if self.calibrated else "similarity", as_csv=as_csv)

    def save(self, path: Location) -> None:
        with writing(path, SCORES) as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(self.text(as_csv=Path(path).suffix.lower() == ".csv"))

    def metrics(self, prior: float = 0.01) -> dict[str, float | None]:
        """The counts, `eer` in percent, `min_dcf`, `actual_dcf` and `cllr`; None if it cannot be measured."""
        if self.trials.target is None:
            return {"trials": len(self.scores)}
        targets, impostors = self.scores[self.trials.target], self.scores[~self.trials.target]
        curve = metrics.error_curve(targets, impostors) if len(targets) and len(impostors) else None
        return {
            "trials": len(self.scores),
            "targets": len(targets),
            "impostors": len(impostors),
            "eer": 100 * float(curve.eer()) if curve else None,
            "min_dcf": float(curve.min_dcf(prior)) if curve else None,
            "actual_dcf": metrics.actual_dcf(targets, impostors, prior)
            if curve and self.calibrated
            else None,
            "cllr": metrics.cllr(targets, impostors) if curve and self.calibrated else None,
        }


def score(
    trial_list: Location,
    model: ModelLike = None,
    *,
    embeddings: Location | None = None,
    manifest: Location | None = None,
    root: Location | None = None,
    enrolments: Location | None = None,
    plda: Location | None = None,
    cohort: Location | None = None,
    top: int | None = None,
) -> TrialScores:
    """Score a list from an archive that `embed` wrote, or from audio that a manifest or a folder locates.

    `plda` and `cohort` are archives or lists of other people's recordings. PLDA is trained on the first, and
    replaces the model's back end. Scores are normalised by each side's `top` closest in the second.
    """
    if sum(source is not None for source in (embeddings, manifest, root)) > 1:
        raise SamevoiceError("give only one of --embeddings, --manifest and --root")
    if top is not None and (cohort is None or top < LEAST_COHORT):
        raise SamevoiceError(f"--top needs --cohort, and must be at least {LEAST_COHORT}")
    trials = read_trials(Path(trial_list))
    enrolled = read_enrolments(Path(enrolments)) if enrolments else None
    archive = Archive.read(Path(embeddings)) if embeddings else None
    represent: Represent
    if archive:
        scorer = load_model(reference) if (reference := model or archive.model_name) else None
        represent = partial(archive.represent, model=scorer)
    else:
        scorer, folders = load_model(model), [Path(root)] if root else [Path(trial_list).parent, Path()]
        listed = Path(manifest) if manifest else None
        represent = partial(represent_audio, model=scorer, folders=folders, manifest=listed)
    if scorer and plda:
        embedding_system(scorer.system)
    copies = not (archive or plda)  # whether enrolments are scored with their telephone copies
    backgrounds = {
        path: Background.read(Path(path), scorer, archive, need_speaker=path == plda, enrolling=copies)
        for path in dict.fromkeys(filter(None, [plda, cohort]))
    }
    vectors = VectorBackEnd(backgrounds[plda].plda() if plda else None)
    impostors = backgrounds[cohort].cohort() if cohort else None
    groups, tests = represented_sides(trials, represent, enrolled, enrolling=copies)
    for background in backgrounds.values():
        background.warn_of_leaks(chain(tests, *groups))

    if plda:
        scorer = None
    elif scorer and cohort:
        # The calibration was fitted to scores of another scale, and only it needs languages.
        scorer = replace(scorer, calibration=None, identifier=None)
    scores = score_trials(trials, groups, tests, scorer or vectors)
    if impostors:
        back_end = ModelBackEnd(scorer) if scorer else vectors
        scores = as_norm(scores, trials, groups, tests, back_end, impostors, top or TOP)
    return TrialScores(trials, scores, scorer is not None and scorer.calibration is not None)
