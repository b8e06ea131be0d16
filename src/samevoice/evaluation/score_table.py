"""Every trial of an experiment, as a CSV file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from samevoice.corpus.scores import text_cells
from samevoice.evaluation.plan import Plan
from samevoice.evaluation.scoring import Scored
from samevoice.evaluation.tokens import Token
from samevoice.outputs import Kind, writing

_HEADER = "system,split,test,token,path,start,end,speaker,enrolled,target,score\n"


def _is_score_table(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER.encode()


SCORE_TABLE = Kind("a table of trials", _is_score_table)


def write_score_table(
    plan: Plan, scored: Mapping[str, Sequence[Scored]], path: str | os.PathLike[str]
) -> None:
    tokens = {token: _described(token, number) for number, token in enumerate(plan.tests + plan.mixed, 1)}
    speakers = [text_cells([name], ",") for name in plan.speakers]
    with (
        writing(path, SCORE_TABLE) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        file.write(_HEADER)
        for system, every in scored.items():
            for one in every:
                labels = text_cells([system, str(one.split)], ",")
                enrolled = [speakers[number] for number in one.enrolled]
                rows = zip(plan.tests_under(one.split), one.target.tolist(), one.scores, strict=True)
                for token, targets, scores in rows:
                    file.writelines(
                        f"{labels}{tokens[token]}{name}{target:d},{score!s}\n"
                        for name, target, score in zip(enrolled, targets, scores, strict=True)
                    )


def _described(token: Token, number: int) -> str:
    """A token that joins several clips lists each one's path and times, parted by a bar."""
    parts = [clip.as_recording() for clip in token.clips]
    places = zip(*((str(one.path), f"{one.start:.2f}", f"{one.end:.2f}") for one in parts), strict=True)
    return text_cells([token.language, str(number), *map("|".join, places), token.speaker], ",")
