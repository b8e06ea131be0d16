"""Draws a timeline: a row for each speaker, and a colour for each language."""

import warnings
from datetime import timedelta
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MultipleLocator

from samevoice.conversation.turns import Timeline
from samevoice.outputs import PICTURE, writing

# Okabe and Ito's colours, which stay apart for the colour-blind.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"]
_UNSURE = "#9aa3a0"
_TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600]
_LONGEST_NAME = 40
# `outputs` knows an earlier picture by its width, resolution and grid colour, whatever the user's style.
_RECOGNISABLE: dict[Any, Any] = {"savefig.dpi": "figure", "savefig.bbox": "standard", "pdf.compression": 6}


def draw(timeline: Timeline, path: Path) -> None:
    """Write a picture of the kind that the suffix of `path` names."""
    speakers = timeline.speakers()
    names, title = [_shown(name) for name in speakers], _shown(Path(timeline.path).name)
    languages = sorted({turn.language for turn in timeline.turns if turn.language})
    colours: dict[str | None, str] = dict(zip(languages, cycle(_COLOURS)))
    if not all(turn.language for turn in timeline.turns):
        colours[None] = _UNSURE

    # Names stay text: a dollar sign starts no formula, and an SVG leaves every script to its viewer.
    style: dict[Any, Any] = {
        "text.parse_math": False,
        "svg.fonttype": "none",
        "font.family": _fonts("".join(names) + title),
    }
    with rc_context(_RECOGNISABLE), rc_context(style):
        figure = Figure(figsize=(11, 1.2 + 0.4 * min(len(speakers), 100)), dpi=130, layout="constrained")
        axes = figure.subplots()
        for row, speaker in enumerate(speakers):
            turns = [turn for turn in timeline.turns if turn.speaker == speaker]
            bars = [(turn.start, turn.end - turn.start) for turn in turns]
            axes.broken_barh(bars, (row - 0.35, 0.7), facecolors=[colours[turn.language] for turn in turns])
        start, end = timeline.turns[0].start, max(turn.end for turn in timeline.turns)
        axes.set(xlim=(start, end), ylim=(len(speakers) - 0.5, -0.5), axisbelow=True)
        axes.set_title(title, loc="left")
        axes.set_yticks(range(len(speakers)), names)
        axes.tick_params(left=False)
        axes.xaxis.set_major_locator(
            MultipleLocator(min(_TICK_SECONDS, key=lambda step: abs((end - start) / step - 8)))
        )
        axes.xaxis.set_major_formatter(lambda seconds, _: str(timedelta(seconds=round(seconds))))
        axes.grid(axis="x", color="#e3e6e5")
        axes.spines[["top", "right", "left"]].set_visible(False)
        key = [Patch(color=colour, label=language or "unsure") for language, colour in colours.items()]
        figure.legend(handles=key, title="Language", loc="outside right upper", frameon=False)
        with writing(path, PICTURE) as draft, warnings.catch_warnings():
            # One for each letter that no installed font has; the picture shows a box there.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(draft, format=path.suffix[1:] or None)


def _shown(name: str) -> str:
    name = "".join(char if char.isprintable() or char in "\u200c\u200d" else "\ufffd" for char in name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def _fonts(text: str) -> list[str]:
    """Matplotlib's own font, and any installed ones that have the letters it lacks."""
    families, missing = [], set(map(ord, text))
    regular = [
        font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400
    ]
    for font in sorted(
        regular, key=lambda font: (font.name != "DejaVu Sans", font.name.startswith("Last Resort"))
    ):
        if found := missing.intersection(font_manager.get_font(font.fname).get_charmap()):
            families.append(font.name)
            missing -= found
        if not missing:
            break
    return [*families, "sans-serif"]
