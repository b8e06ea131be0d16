"""An evaluation as one HTML page that needs no other file."""

import base64
import io
import os
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from samevoice.audio import RATE, AudioLike, read_speech
from samevoice.evaluation import plots, tables
from samevoice.evaluation.results import HEADINGS, Evaluation
from samevoice.outputs import REPORT, writing
from samevoice.systems.pr_norm import PrNorm

_FIGURE_SECONDS = 4  # any longer, and the phones cannot be read


def write_report(
    evaluation: Evaluation,
    path: str | os.PathLike[str],
    recording: AudioLike | None = None,
    language: str | None = None,
) -> None:
    """If pr-norm was evaluated, its weights are drawn for `recording`, or else for the first test token.

    The recogniser of `language` names the phones. By default that is the corpus's label for the recording.
    """
    measured = {name for result in evaluation.results for name in result.figures}
    template = (files(__package__) / "report.html").read_text(encoding="utf-8")
    page = (
        Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        .from_string(template)
        .render(
            evaluation=evaluation,
            protocol=evaluation.protocol,
            baselines=tables.baselines(evaluation),
            normalisations=tables.normalisations(evaluation),
            gains=tables.gains(evaluation) if len(evaluation.models) > 1 else None,
            summary=tables.summary(evaluation),
            details=[tables.by_condition(evaluation, name) for name in HEADINGS if name in measured],
            per_speaker=tables.per_speaker(evaluation),
            det=_embedded(plots.det_curves(evaluation)),
            distributions=_embedded(plots.score_distributions(evaluation)),
            weights=_weights_figure(evaluation, recording, language),
        )
    )
    with writing(path, REPORT) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _weights_figure(
    evaluation: Evaluation, recording: AudioLike | None, language: str | None
) -> dict[str, str | None] | None:
    systems = (model.system for model in evaluation.models.values())
    system = next((one for one in systems if isinstance(one, PrNorm)), None)
    if system is None:
        return None
    if recording is None:
        known = (one for one in evaluation.plan.tests if one.language in system.analyser.languages)
        token = next(known, evaluation.plan.tests[0])
        speech, language = token.speech(), language or token.language
    else:
        speech = read_speech(recording)
        language = language or _listed_language(evaluation, Path(speech.name))
    # A language with no recogniser is left to those that there are.
    language = language if language in system.analyser.languages else None
    shown = speech.cut(0, _FIGURE_SECONDS)
    segments = [
        one for one in system.explain(speech.cut(0, 30), language) if one.end <= len(shown.pcm) / RATE
    ]
    return {
        "image": _embedded(plots.segment_weights(shown, segments)),
        "name": Path(speech.name).name,
        "language": language,
        "heard": " and ".join(dict.fromkeys(one.language for one in segments)),
    }


def _listed_language(evaluation: Evaluation, path: Path) -> str | None:
    plan = evaluation.plan
    tested = (clip.recording for token in plan.tests + plan.development for clip in token.clips)
    wanted = path.resolve()
    return next(
        (one.language for one in (*tested, *plan.enrolment_audio) if one.path.resolve() == wanted), None
    )


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", dpi=120, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
