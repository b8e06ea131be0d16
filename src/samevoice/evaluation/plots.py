"""The report's figures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from samevoice.arrays import Array
from samevoice.audio import RATE, Speech
from samevoice.evaluation.measures import trials_by_kind
from samevoice.evaluation.metrics import error_curve
from samevoice.evaluation.results import Evaluation
from samevoice.evaluation.scoring import Scored
from samevoice.language.segments import PhoneSegment

_KIND_TITLES = {
    "multi": "multilingual enrolment",
    "mixed": "mixed-language tests",
    "same": "same language",
    "cross": "cross-language",
    "hard": "hard: cross-language targets,\nsame-language impostors",
    "easy": "easy: same-language targets,\ncross-language impostors",
}
_DET_TICKS = np.array([0.1, 0.5, 2, 5, 10, 20, 40])
_LINES = {"same": "-", "cross": "--", "multi": ":", "mixed": "-."}
_BINS = 50
_WIDTH = 11


def det_curves(evaluation: Evaluation) -> Figure:
    """A panel for each kind of trial, and a curve for each system."""
    trials = {system: trials_by_kind(scored) for system, scored in evaluation.scored.items()}
    kinds = [kind for kind in _KIND_TITLES if kind in trials[evaluation.baseline]]
    figure, panels = _panels(len(kinds), columns=2, height=4.4)
    limits = ndtri([0.0005, 0.5])
    for kind, panel in zip(kinds, panels, strict=True):
        for number, (system, by_kind) in enumerate(trials.items()):
            curve = error_curve(*(side.scores for side in by_kind[kind]))
            # Rates of zero are drawn along the frame, so that a system with no errors can be seen.
            x, y = (ndtri(rates).clip(limits[0] + 0.02, 1) for rates in (curve.false_accept, curve.miss))
            eer = evaluation.summaries[system][f"eer_{kind}"].value
            # Each line is thinner than the last, so that systems which agree do not hide each other.
            width = min(5, 1.2 + 0.8 * (len(evaluation.scored) - 1 - number))
            panel.plot(x, y, linewidth=width, label=f" {_literal(system)}, EER {eer:.2f}%")
        panel.plot(limits, limits, color="0.7", linewidth=0.7, linestyle=":")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_ticks(ndtri(_DET_TICKS / 100), [f"{tick:g}" for tick in _DET_TICKS])
        panel.set(xlim=limits, ylim=limits, xlabel="false accepts, %", ylabel="misses, %")
        panel.set_title(_KIND_TITLES[kind], fontsize=11)
        panel.grid(color="0.92")
        panel.legend(loc="upper right", fontsize=9)
    return figure


def score_distributions(evaluation: Evaluation) -> Figure:
    """A panel for each system, and a histogram for each kind of trial."""
    figure, panels = _panels(len(evaluation.scored), columns=2, height=3)
    for (system, scored), panel in zip(evaluation.scored.items(), panels, strict=True):
        kinds = {kind: sides for kind, sides in trials_by_kind(scored).items() if kind in _LINES}
        stretch = _Stretch.of(scored)
        edges = np.histogram_bin_edges(stretch(np.concatenate([one.scores.ravel() for one in scored])), _BINS)
        for side, (name, colour) in enumerate([("targets", "C0"), ("impostors", "C3")]):
            for kind, sides in kinds.items():
                shares = np.histogram(stretch(sides[side].scores), edges)[0] / len(sides[side].scores)
                label = f"{name}, {_KIND_TITLES[kind]}"
                panel.stairs(100 * shares, edges, color=colour, linestyle=_LINES[kind], label=label)
        panel.set_xticks(*stretch.ticks(edges[0], edges[-1]))
        unit = "log-likelihood ratio" if evaluation.models[system].calibration else "similarity"
        panel.set(xlabel=unit, ylabel="trials, %", title=_literal(system))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


class _Stretch(NamedTuple):
    """An axis that is linear across the impostors' bulk and logarithmic beyond it.

    Targets can spread a hundred times as widely as impostors, who would otherwise fill a single bin.
    """

    centre: float
    width: float

    @classmethod
    def of(cls, scored: Sequence[Scored]) -> "_Stretch":
        impostors = np.concatenate([one.scores[~one.target] for one in scored])
        low, centre, high = np.quantile(impostors, [0.25, 0.5, 0.75]).tolist()
        return cls(centre, high - low or 1)

    def __call__(self, scores: Array) -> Array:
        return np.arcsinh((scores.astype(np.float64) - self.centre) / self.width)

    def ticks(self, first: float, last: float) -> tuple[Array, list[str]]:
        """Round scores, at about even steps between two places on the axis."""
        places = np.linspace(first, last, 9)[1:-1]
        steps = self.width * np.cosh(places) * (places[1] - places[0] or 1)
        units = 10 ** np.floor(np.log10(steps / 2))
        scores = np.round((self.centre + self.width * np.sinh(places)) / units) * units
        return self(scores), [f"{score:zg}" for score in scores]


def segment_weights(speech: Speech, segments: Sequence[PhoneSegment]) -> Figure:
    """The paper's Figure 2: a spectrogram, the phones recognised, and each language's weights."""
    figure = Figure((_WIDTH, 5), layout="constrained")
    spectrum, phones, weights = figure.subplots(3, sharex=True, height_ratios=[5, 1, 3])
    # The dither keeps digital silence out of the logarithm.
    emphasised = np.diff(speech.samples) + np.random.default_rng(0).normal(0, 1e-6, len(speech.pcm) - 1)
    image = spectrum.specgram(emphasised, NFFT=256, Fs=RATE, noverlap=192, cmap="gray_r")[-1]
    image.set_clim(image.get_clim()[1] - 65, None)
    image.set_rasterized(True)
    spectrum.set(ylabel="(a) hertz")
    for number, segment in enumerate(segments):
        phones.axvspan(segment.start, segment.end, color="0.88" if number % 2 else "0.96", linewidth=0)
        middle, height = (segment.start + segment.end) / 2, 0.72 - 0.44 * (number % 2)
        phones.text(middle, height, _literal(segment.phone), ha="center", va="center", fontsize=9)
    phones.set(ylabel="(b)", yticks=[])
    for number, language in enumerate(segments[0].weights if segments else ()):
        times, values = _steps(segments, language)
        weights.plot(times, values, linewidth=max(0.8, 2.6 - number), label=language)
    weights.set(ylabel="(c) weight", xlabel="seconds of speech", xlim=(0, len(speech.pcm) / RATE))
    weights.set_ylim(0, 1.1)
    figure.legend(loc="outside lower center", ncols=8, frameon=False)
    return figure


def _steps(segments: Sequence[PhoneSegment], language: str) -> tuple[Array, Array]:
    """A line through each segment's weight, broken at the pauses."""
    points: list[tuple[float, float]] = []
    for segment in segments:
        if points and segment.start > points[-1][0] + 1e-6:
            points.append((segment.start, np.nan))
        points += [(segment.start, segment.weights[language]), (segment.end, segment.weights[language])]
    times, values = np.array(points).T
    return times, values


def _panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    rows = -(-count // columns)
    figure = Figure((_WIDTH, height * rows + 0.3), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _literal(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")
