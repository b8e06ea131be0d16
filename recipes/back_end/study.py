"""Back ends fitted to an encoder's takes, and galleries of speakers that they never heard."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from recipes.back_end.fit import (
    MIN_SPEAKERS,
    Design,
    fit_model,
    folds_of,
    gallery,
    parser_of,
    read_takes,
    without,
)
from recipes.back_end.measure import Tally, enrolled_by_language, scorer
from recipes.back_end.takes import BACKGROUND, LENGTHS, WHOLE, Takes
from recipes.material.speakers import TESTING
from samevoice.models.development import Development
from samevoice.models.model import Model

# The channel of the enrolments, and the channel and length of the tests.
CONDITIONS = {
    "clean": ("clean", "clean", WHOLE),
    "2 s": ("clean", "clean", 2),
    "telephone": ("clean", "GSM", WHOLE),
    "rooms and noise": ("clean", "noisy room", WHOLE),
    "all in one room": ("one room", "one room", WHOLE),
    "all on one line": ("GSM", "GSM", WHOLE),
}


class Study:
    def __init__(
        self, encoder: str, everything: Takes, twins: np.ndarray, corpora: Path | None = None
    ) -> None:
        self.corpora = corpora  # for the tables that need the sound itself
        self.encoder, self.everything, self.data = encoder, everything, without(everything, twins)
        self.folds = folds_of(self.data)
        self.unseen = self.data.where(corpus=BACKGROUND, third=TESTING, unseen=True)

    @cached_property
    def models(self) -> list[Model]:
        return self.fit(Design())

    def fit(self, design: Design, data: Takes | None = None) -> list[Model]:
        """A model for each fold of the bilinguals, fitted without it."""
        return [fit_model(self.encoder, without(data or self.data, fold), design) for fold in self.folds]

    def bilinguals(
        self, models: list[Model], condition: str, size: int | None = None, normalise=True
    ) -> Tally:
        tally = Tally()
        for fold, model in zip(self.folds, models, strict=True):
            sides = _sides(self.data.where(speaker=fold), condition, WHOLE)
            tally.add(enrolled_by_language(*sides, size), scorer(model, normalise), model)
        return tally

    def sentences(self, model: Model, condition: str, size: int | None = None, normalise=True) -> Tally:
        """Galleries of speakers who share a source and a language."""
        tally = Tally()
        for group in self.unseen.split("corpus", "language"):
            members = group.where(speaker=group.where(role="test").speaker)
            if len(set(members.speaker)) >= MIN_SPEAKERS // 2:
                sides = _sides(members, condition, LENGTHS[-1])
                tally.add(enrolled_by_language(*sides, size), scorer(model, normalise), model)
        return tally

    def allison(self, files: int = 3) -> Development:
        """The example gallery, with the first of Allison Smith's English files, and her Spanish prompts."""
        enrolments = self.data.where(corpus="examples", role="enrol")
        enrolments = enrolments[(enrolments.speaker != "Allison Smith") | (enrolments.number < files)]
        tests = self.data.where(corpus="prompts", language="es")
        return gallery(enrolments, tests)

    def multilingual(self) -> Iterator[Development]:
        """Each in their main language among others who speak it, and tested in the rest."""
        clean = self.unseen.where(channel="clean", length=(WHOLE, LENGTHS[-1]))
        for own in self.data.where(corpus="multilingual").split("speaker"):
            main, *rest = sorted(own.split("language"), key=len, reverse=True)
            peers = clean.where(language=main.language[0])
            names = np.unique(peers.speaker)[:20]
            tests = sum(
                (spoken[:1] for spoken in rest), peers.where(speaker=names[1::2], role=("test", "stranger"))
            )
            yield gallery(main[:3] + peers.where(speaker=names[::2], role="enrol"), tests)


def print_tables(description: str, tables: Sequence[Callable[[Study], None]]) -> None:
    parser, named = parser_of(description), {table.__name__: table for table in tables}
    parser.add_argument("--tables", nargs="+", choices=named, default=named)
    given = parser.parse_args()
    study = Study(given.encoder, *read_takes(given), given.corpora)
    for name in given.tables:
        named[name](study)


def _sides(group: Takes, condition: str, whole: int) -> tuple[Takes, Takes]:
    enrolled, tested, length = CONDITIONS[condition]
    return group.where(role="enrol", channel=enrolled), group.where(
        role="test", channel=tested, length=length or whole
    )
