"""Divides one speaker's speech between enrolment and tests."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from samevoice.evaluation.protocol import Protocol
from samevoice.evaluation.tokens import Clip, Token, fixed_tokens, listed_tokens, take, total_seconds

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass
class Partition:
    enrolment: dict[str, list[Clip]] = field(default_factory=dict)  # by language
    tests: list[Token] = field(default_factory=list)
    development: list[Token] = field(default_factory=list)

    @property
    def shares_session(self) -> bool:
        """Whether a known session, or one file, is on both sides."""
        enrolled = {_session(clip) for clips in self.enrolment.values() for clip in clips}
        return any(_session(clip) in enrolled for token in self.tests for clip in token.clips)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def by_role(clips: Sequence[Clip], protocol: Protocol) -> Partition:
    roles = grouped(clips, lambda clip: clip.recording.role)
    languages = grouped(roles.get("enrol", []), lambda clip: clip.language)
    return Partition(
        {language: take(spoken, protocol.enrol_seconds)[0] for language, spoken in languages.items()},
        list(listed_tokens(roles.get("test", []), protocol.token_seconds)),
        list(listed_tokens(roles.get("dev", []), protocol.token_seconds)),
    )


def by_session(clips: Sequence[Clip], protocol: Protocol) -> Partition:
    """Enrol from as few sessions as will do, and test on the others.

    Where that leaves a language without a token, it is tested on the other files of the enrolled sessions,
    and failing that on the rest of the last file enrolled.
    """
    partition = Partition()
    languages = grouped(clips, lambda clip: clip.language)
    sessions: set[Hashable] = set()
    for language, spoken in languages.items():
        needed = _enrolment_seconds(language, protocol)
        # A speaker with nothing to spare in a language may still be enrolled in it and tested in another.
        spare = protocol.token_seconds if partition.enrolment or len(languages) == 1 else 0
        if needed and total_seconds(spoken) >= needed + spare:
            partition.enrolment[language], languages[language] = take(
                _ranked(spoken, sessions, needed), needed
            )
            sessions |= set(map(_session, partition.enrolment[language]))
    for left in languages.values():
        other_sessions = [clip for clip in left if _session(clip) not in sessions]
        other_files = [clip for clip in left if not clip.first]
        choices = (
            list(fixed_tokens(one, protocol.token_seconds)) for one in (other_sessions, other_files, left)
        )
        partition.tests += next(filter(None, choices), [])
    return partition


def _enrolment_seconds(language: str, protocol: Protocol) -> float:
    """The most that any split asks of this language."""
    shares = [dict(split.shares).get(language, 0) if split.shares else 1 for split in protocol.chosen_splits]
    return round(max(shares, default=1) * protocol.enrol_seconds, 2)


def _ranked(clips: Sequence[Clip], enrolled: set[Hashable], needed: float) -> list[Clip]:
    """Sessions enrolled already, then the shortest that is enough by itself, then the rest as listed."""

    def rank(session: list[Clip]) -> tuple[bool, float]:
        seconds = total_seconds(session)
        return _session(session[0]) not in enrolled, seconds if seconds >= needed else float("inf")

    return [clip for session in sorted(grouped(clips, _session).values(), key=rank) for clip in session]


def _session(clip: Clip) -> Hashable:
    return clip.recording.session or clip.recording.path
