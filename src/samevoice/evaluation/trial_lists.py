"""`score`: from a trial list to its scores and, if it has a key, its error rates."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from samevoice.arrays import Array
from samevoice.corpus.scores import score_text
from samevoice.corpus.trials import TrialList, read_enrolments, read_trials
from samevoice.errors import SamevoiceError
from samevoice.evaluation import metrics
from samevoice.evaluation.trial_inputs import Archive, represent_audio
from samevoice.evaluation.trial_scores import score_trials
from samevoice.models.loading import ModelLike, load_model
from samevoice.outputs import SCORES, writing

Location = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class TrialScores:
    trials: TrialList
    scores: Array  # one for each line of the list
    calibrated: bool  # whether they are log-likelihood ratios, and not cosines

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
) -> TrialScores:
    """Score a list from an archive that `embed` wrote, or from audio that a manifest or a folder locates."""
    if sum(source is not None for source in (embeddings, manifest, root)) > 1:
        raise SamevoiceError("give only one of --embeddings, --manifest and --root")
    trials = read_trials(Path(trial_list))
    groups = read_enrolments(Path(enrolments)) if enrolments else None
    if embeddings:
        archive = Archive.read(Path(embeddings))
        scorer = load_model(reference) if (reference := model or archive.model_name) else None
        scores = score_trials(trials, partial(archive.represent, model=scorer), scorer, groups)
    else:
        scorer, folders = load_model(model), [Path(root)] if root else [Path(trial_list).parent, Path()]
        listed = Path(manifest) if manifest else None
        represent = partial(represent_audio, model=scorer, folders=folders, manifest=listed)
        scores = score_trials(trials, represent, scorer, groups)
    return TrialScores(trials, scores, scorer is not None and scorer.calibration is not None)
