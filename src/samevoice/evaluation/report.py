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
    evaluation: Evaluation, path: str | os.PathLike[str], recording: AudioLike | None = None
) -> None:
    """If pr-norm was evaluated, its weights are drawn for `recording`, or else for the first test token."""
    baseline = "fusion" if "fusion" in evaluation.models else next(iter(evaluation.models))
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
            gains=tables.gains(evaluation, baseline) if len(evaluation.models) > 1 else None,
            summary=tables.summary(evaluation),
            details=[tables.by_condition(evaluation, name) for name in HEADINGS if name in measured],
            per_speaker=tables.per_speaker(evaluation),
            det=_embedded(plots.det_curves(evaluation)),
            distributions=_embedded(plots.score_distributions(evaluation)),
            weights=_weights_figure(evaluation, recording),
        )
    )
    with writing(path, REPORT) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _weights_figure(evaluation: Evaluation, recording: AudioLike | None) -> dict[str, str] | None:
    systems = (model.system for model in evaluation.models.values())
    system = next((one for one in systems if isinstance(one, PrNorm)), None)
    if system is None:
        return None
    speech = evaluation.plan.tests[0].speech() if recording is None else read_speech(recording)
    shown = speech.cut(0, _FIGURE_SECONDS)
    segments = [one for one in system.explain(speech.cut(0, 30)) if one.end <= len(shown.pcm) / RATE]
    return {"image": _embedded(plots.segment_weights(shown, segments)), "name": Path(speech.name).name}


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", dpi=120, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
