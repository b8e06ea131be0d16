"""The choices that define an experiment. The defaults are those of Akbacak and Hansen (2007)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from samevoice.audio import Speech
from samevoice.audio.channels import CONDITIONS
from samevoice.audio.gateway import MIN_SECONDS
from samevoice.corpus.languages import language_code
from samevoice.errors import SamevoiceError
from samevoice.evaluation.metrics import PRIOR, bayes_threshold
from samevoice.models.decision import FALSE_ACCEPT

UNLABELLED = "und"  # ISO 639's code for an undetermined language
MAX_RESAMPLES = 100_000
DETECTORS = ("network", "phones")

Condition = str | Callable[[Speech], Speech]


@dataclass(frozen=True)
class Split:
    """How the enrolment time is shared between languages. With no shares, a speaker's first has it all."""

    shares: tuple[tuple[str, float], ...] = ()

    @classmethod
    def even(cls, *languages: str) -> "Split":
        return cls(tuple((language, 1 / len(languages)) for language in languages))

    @classmethod
    def parse(cls, text: str) -> "Split":
        """Read `zh`, `zh+en` (even shares), `zh:70+en:30` or `first`."""
        if text == "first":
            return cls()
        parts = [part.partition(":") for part in text.split("+")]
        languages = [language_code(language) for language, _, _ in parts]
        try:
            amounts = [float(amount if ":" in text else 1) for _, _, amount in parts]
        except ValueError:
            amounts = [0]
        if len(set(languages)) < len(parts) or not all(0 < amount < math.inf for amount in amounts):
            raise SamevoiceError(f"the split {text!r} should be like zh, zh+en, zh:70+en:30 or first")
        return cls(tuple(zip(languages, (amount / sum(amounts) for amount in amounts), strict=True)))

    @property
    def multilingual(self) -> bool:
        return len(self.shares) > 1

    def __str__(self) -> str:
        even = len({share for _, share in self.shares}) == 1
        parts = [language if even else f"{language}:{100 * share:.3g}" for language, share in self.shares]
        return "+".join(parts) or "first"


@dataclass(frozen=True)
class Protocol:
    enrol_seconds: float = 20  # of speech per speaker, over all languages
    token_seconds: float = 5  # of speech per test
    splits: Sequence[str] = ()  # by default each language alone, and each pair of them evenly
    condition: Condition = "clean"  # what the tests pass through: a simulated channel, or any function
    normalise: bool = True  # by the other enrolled speakers, as a gallery does
    false_accept: float = FALSE_ACCEPT  # for open-set decisions
    prior: float = PRIOR  # of a target, in detection costs
    resamples: int = 1000
    seed: int = 0
    mixed_tests: bool = True  # also join halves of a speaker's tokens in two languages
    true_languages: bool = False  # tell lid-norm and pr-norm the language of each test
    detector: str = "network"  # of speech; "phones" refines it with phone recognisers, as the paper does

    def __post_init__(self) -> None:
        for name, seconds in [("enrolment", self.enrol_seconds), ("a token", self.token_seconds)]:
            if not MIN_SECONDS <= seconds < math.inf:
                raise SamevoiceError(f"{name} must last at least {MIN_SECONDS} s, not {seconds}")
        if isinstance(self.condition, str) and self.condition not in ("clean", *CONDITIONS):
            choices = ", ".join(["clean", *CONDITIONS])
            raise SamevoiceError(f"no condition called {self.condition!r}; choose from {choices}")
        if self.detector not in DETECTORS:
            raise SamevoiceError(f"no detector called {self.detector!r}; choose from {', '.join(DETECTORS)}")
        if not 1 <= self.resamples <= MAX_RESAMPLES:
            raise SamevoiceError(f"resamples must number 1 to {MAX_RESAMPLES:,}, not {self.resamples}")
        if not 0 < self.false_accept < 1:
            raise SamevoiceError(f"the false-accept rate must lie between 0 and 1, not {self.false_accept}")
        bayes_threshold(self.prior)
        for split in self.chosen_splits:
            if any(share * self.enrol_seconds < MIN_SECONDS for _, share in split.shares):
                raise SamevoiceError(
                    f"the split {split} leaves a language under {MIN_SECONDS} s of enrolment"
                )

    @property
    def chosen_splits(self) -> list[Split]:
        return list(dict.fromkeys(map(Split.parse, self.splits)))
