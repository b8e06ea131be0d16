"""What every method of recognition provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.audio import Speech
from samevoice.cache import digest, source_digest
from samevoice.corpus.recording import Recording

Stack = TypeVar("Stack")
Settings = dict[str, Any]

FULL_WEIGHT_SECONDS = 10  # a longer recording is no better a witness to the voice


@dataclass(frozen=True)
class Options:
    """Choices for training. Each system reads those that apply to it; None means its own default."""

    features: str | None = None
    components: int | None = None
    languages: tuple[str, ...] = ()  # of the background to learn from
    seed: int = 0
    # For the systems of the bilingual paper.
    smoothing: float | None = None
    reading: str | None = None  # of its formulas: "written", "segment" or "logs"
    distances: tuple[str, ...] = ()  # those that weigh the segments of pr-norm


class Enrolled(NamedTuple):
    """One represented recording of a speaker."""

    arrays: Arrays
    language: str | None


class System(ABC, Generic[Stack]):
    """One method of recognition. It does not change once made, so threads share it, and it pickles."""

    name: ClassVar[str]
    # Raise it whenever representations or voiceprints change, so that galleries make theirs again.
    revision: ClassVar[int] = 1

    @classmethod
    @abstractmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        """Learn from speakers who will not be enrolled."""

    @classmethod
    def training_digest(cls) -> str:
        """Names all that `train` depends on besides its arguments, for caching the result."""
        return digest(cls.revision, source_digest(cls.__module__))

    @abstractmethod
    def represent(self, speech: Speech) -> Arrays:
        """All that the system needs of a recording."""

    def represent_enrolment(self, speech: Speech) -> Arrays:
        """`represent`, with any extra work that only a voiceprint gains from."""
        return self.represent(speech)

    def represent_tracked(self, speech: Speech, enrolling: bool) -> tuple[Arrays, Array | None]:
        """Either of the two above, with embeddings at even steps through the speech if they come for free."""
        return self.represent_enrolment(speech) if enrolling else self.represent(speech), None

    @abstractmethod
    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        """The model of one speaker."""

    @abstractmethod
    def stack(self, voiceprints: Sequence[Arrays]) -> Stack:
        """Arrange voiceprints for scoring. A gallery keeps the result between queries."""

    @abstractmethod
    def score(self, tests: Sequence[Arrays], voiceprints: Stack) -> Array:
        """(tests, voiceprints) scores, higher for the same speaker.

        A score depends on its own test and voiceprint alone, and can be compared across tests: it is
        relative to a background model, and per frame.
        """

    @abstractmethod
    def state(self) -> tuple[Settings, Arrays]:
        """Everything that was learnt, as JSON values and arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        """The inverse of `state`."""

    def tuned(self, tests: Sequence[Arrays], voiceprints: Sequence[Arrays], truth: Array) -> Self:
        """This system with its weights, if any, fitted on development tests.

        `truth[i]` is the index of test i's speaker. Representations and voiceprints stay valid.
        """
        return self

    def adapted(self, recordings: Sequence[Arrays], speakers: Sequence[str]) -> Self:
        """This system with its back end, if it has one, moved toward these represented recordings."""
        return self

    def pair_scorer(
        self, tests: Sequence[Arrays], voiceprints: Stack
    ) -> Callable[[Array, Array], Array] | None:
        """A function from indices of tests and of voiceprints to each pair's score, if that is cheap."""
        return None

    @property
    def identity(self) -> str | None:
        """Names its neural encoders, if that is all that it embeds with. Adapting does not change it."""
        return None

    def subsystems(self) -> list["System[Any]"]:
        """This system, and all that it is made of."""
        return [self]

    def modules(self) -> list[str]:
        """Those whose source, with all that they import, decides what this system computes."""
        return [type(self).__module__]

    def language_cues(self, recording: Arrays) -> Array:
        """A vector of fixed length from which a model can learn to tell the language, or else empty."""
        return np.zeros(0)

    def running_on(self, device: str | None, precision: str | None) -> Self:
        """This system with its networks moved, or itself if it has none. None changes nothing."""
        return self

    def language(self, test: Arrays) -> str | None:
        """The language of a represented recording; None if the system is unsure or cannot tell."""
        return None
