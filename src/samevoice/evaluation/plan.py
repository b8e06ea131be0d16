"""Who is enrolled with what, and tested on what: the same for every system in an experiment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

from samevoice import parallel
from samevoice.audio.gateway import MIN_SECONDS
from samevoice.corpus.recording import Recording
from samevoice.errors import AudioError, ListError
from samevoice.evaluation.leaks import check_roles, without_repeats
from samevoice.evaluation.partition import Partition, by_role, by_session, grouped
from samevoice.evaluation.protocol import UNLABELLED, Protocol, Split
from samevoice.evaluation.tokens import Clip, Token, mixed_token, take, total_seconds, whole_clip
from samevoice.language.phones import PhoneAnalyser
from samevoice.progress import track

_SHORT_ENROLMENT = 0.75  # of what was asked for

Enrolments = dict[str, list[Token]]  # by speaker


@dataclass(frozen=True)
class Plan:
    speakers: list[str]
    enrolments: dict[Split, Enrolments]
    tests: list[Token]
    development: list[Token]
    enrolment_audio: list[Recording]  # all that is set aside for enrolment, and nothing that is tested
    notes: list[str]  # whatever was left out, or falls short of the protocol
    mixed: list[Token] = field(default_factory=list)  # further tests, made from `tests`, in two languages

    @property
    def languages(self) -> set[str]:
        """All that are enrolled or tested."""
        enrolled = (one for by in self.enrolments.values() for tokens in by.values() for one in tokens)
        return {token.language for token in (*enrolled, *self.tests, *self.development)}

    def tests_under(self, split: Split) -> list[Token]:
        """Those of the speakers who are enrolled, with the mixed ones last."""
        return [token for token in self.tests + self.mixed if token.speaker in self.enrolments[split]]


def make_plan(corpus: Sequence[Recording], protocol: Protocol) -> Plan:
    notes: list[str] = []
    with_roles = any(one.role for one in corpus)
    clips = _speech_in(_usable(corpus, with_roles, notes), protocol, notes)
    divide = by_role if with_roles else by_session
    speakers = grouped(clips, lambda clip: str(clip.recording.speaker))
    parts = {name: divide(speakers[name], protocol) for name in sorted(speakers)}
    parts = {name: part for name, part in parts.items() if part.enrolment}
    if len(parts) < 2:
        wanted = (
            f"{protocol.enrol_seconds:g} s of speech in one language and {protocol.token_seconds:g} s to test"
        )
        advice = "the role enrol" if with_roles else f"{wanted}; lower --enrol-seconds or --token-seconds"
        raise ListError(f"evaluation needs two speakers, but {len(parts)} of {len(speakers)} have {advice}")
    if len(parts) < len(speakers):
        notes.append(f"Speakers left out, with too little speech to enrol: {len(speakers) - len(parts)}.")
    if shared := sum(part.shares_session for part in parts.values()):
        notes.append(f"Speakers enrolled and tested in one session, which flatters their results: {shared}.")

    tests = [token for part in parts.values() for token in part.tests]
    splits = protocol.chosen_splits or _default_splits(parts)
    seconds = {name: _even_seconds(part, splits, protocol.enrol_seconds) for name, part in parts.items()}
    if short := [one for one in seconds.values() if one < _SHORT_ENROLMENT * protocol.enrol_seconds]:
        notes.append(
            f"Speakers with well under {protocol.enrol_seconds:g} s to enrol in a language: {len(short)}. "
            f"Each gets the same amount under every split, and the least is {min(short):.1f} s."
        )
    enrolments = {split: _enrolments(parts, split, seconds) for split in splits}
    for split, enrolled in enrolments.items():
        if len(enrolled) < 2:
            raise ListError(
                f"the split {split} needs two speakers with enough speech, and has {len(enrolled)}"
            )
    if not any(token.speaker in enrolled for enrolled in enrolments.values() for token in tests):
        advice = "give some recordings the role test" if with_roles else "lower --enrol-seconds"
        raise ListError(f"no enrolled speaker has speech left to test; {advice}")
    return Plan(
        list(parts),
        enrolments,
        tests,
        [token for part in parts.values() for token in part.development],
        [
            clip.as_recording()
            for part in parts.values()
            for clips in part.enrolment.values()
            for clip in clips
        ],
        notes,
        _mixed_tests(parts) if protocol.mixed_tests else [],
    )


def _usable(corpus: Sequence[Recording], with_roles: bool, notes: list[str]) -> list[Recording]:
    if nameless := next((one for one in corpus if one.speaker is None), None):
        raise ListError(f"{nameless.path}: evaluation needs the speaker of every recording")
    if not with_roles:
        kept, cause = without_repeats(corpus), "repeating the audio of another"
    else:
        kept, cause = [one for one in corpus if one.role], "having no role"
        check_roles(kept)
    if len(kept) < len(corpus):
        notes.append(f"Recordings left out for {cause}: {len(corpus) - len(kept)}.")
    return kept


def _speech_in(corpus: Sequence[Recording], protocol: Protocol, notes: list[str]) -> list[Clip]:
    languages = {one.language or UNLABELLED for one in corpus}
    analyser = PhoneAnalyser.shipped().limited_to(languages) if protocol.detector == "phones" else None
    found = list(
        track(parallel.run(partial(_clip_or_error, analyser), corpus), "Finding speech", len(corpus))
    )
    notes += [f"Left out {error}." for error in found if isinstance(error, AudioError)]
    clips = [clip for clip in found if isinstance(clip, Clip)]
    if found and not clips:
        raise ListError(f"none of the recordings can be used; the first is {found[0]}")
    return clips


def _clip_or_error(analyser: PhoneAnalyser | None, recording: Recording) -> Clip | AudioError:
    try:
        return whole_clip(recording, analyser)
    except AudioError as error:
        return error


def _default_splits(parts: dict[str, Partition]) -> list[Split]:
    """Each language and each pair that two speakers can enrol in; and `first`, if anyone is left without."""
    spoken = Counter(language for part in parts.values() for language in part.enrolment)
    languages = [language for language, speakers in spoken.items() if speakers > 1]
    pairs = Counter(
        pair
        for part in parts.values()
        for pair in combinations([language for language in languages if language in part.enrolment], 2)
    )
    splits = [Split.even(language) for language in languages]
    splits += [Split.even(*pair) for pair, speakers in pairs.items() if speakers > 1]
    left_out = any(part.enrolment.keys().isdisjoint(languages) for part in parts.values())
    return [*splits, Split()] if left_out else splits


def _shares(part: Partition, split: Split) -> dict[str, float]:
    """Each language's share of a speaker's enrolment; empty if they lack one of the split's."""
    shares = dict(split.shares) or {next(iter(part.enrolment)): 1}
    return shares if shares.keys() <= part.enrolment.keys() else {}


def _even_seconds(part: Partition, splits: Sequence[Split], wanted: float) -> float:
    """The longest enrolment that all of a speaker's splits can have, so that they differ only in language."""
    possible = (
        total_seconds(part.enrolment[language]) / share
        for split in splits
        for language, share in _shares(part, split).items()
    )
    return min([wanted, *possible])


def _enrolments(parts: dict[str, Partition], split: Split, seconds: dict[str, float]) -> Enrolments:
    return {
        name: [
            Token((clip,))
            for language, share in shares.items()
            for clip in take(part.enrolment[language], max(share * seconds[name], MIN_SECONDS))[0]
        ]
        for name, part in parts.items()
        if (shares := _shares(part, split))
    }


def _mixed_tests(parts: dict[str, Partition]) -> list[Token]:
    """A speaker's tokens in each two languages, paired in order. Languages are ordered as in the splits."""
    enrolled = [language for part in parts.values() for language in part.enrolment]
    tested = [token.language for part in parts.values() for token in part.tests]
    order = [language for language in dict.fromkeys(enrolled + tested) if language != UNLABELLED]
    mixed: list[Token] = []
    for part in parts.values():
        tokens = grouped(part.tests, lambda token: token.language)
        for first, second in combinations(filter(tokens.__contains__, order), 2):
            mixed += map(mixed_token, tokens[first], tokens[second])
    return mixed
