"""Decides which of a speaker's new recordings go in, and what to say about them. It changes nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from samevoice.gallery.likeness import Labelled, Likeness, Others, Rival, likenesses
from samevoice.gallery.preparation import PreparedRecording
from samevoice.gallery.results import StoredRecording
from samevoice.gallery.same_audio import same_sound
from samevoice.gallery.transaction import Transaction
from samevoice.models.model import Model

MIN_SPEAKER_SECONDS = 2.0  # of speech, over all of a speaker's recordings


@dataclass(eq=False)
class Decision:
    offered: PreparedRecording
    stored: StoredRecording | None = None  # the speaker's own copy of this audio
    repeats: "Decision | None" = None  # an earlier one of the same call, about the same audio
    objected: bool = False  # refused, or let in only by force
    refusal: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def adds(self) -> bool:
        return not (self.stored or self.repeats or self.refusal)


@dataclass(frozen=True)
class Door:
    model: Model
    others: Others
    force: bool
    transaction: Transaction | None  # None while there is no gallery

    def decide(
        self, offered: Sequence[PreparedRecording], stored: list[StoredRecording], known: list[Labelled]
    ) -> list[Decision]:
        """`stored` are the speaker's recordings, and `known` those of them that hold speech."""
        name, decisions = offered[0].speaker, [Decision(one) for one in offered]
        self._find_copies(decisions, stored)
        fresh = _adding(decisions)
        rivals = dict(
            zip(fresh, self.others.rivals(name, [one.offered.representation for one in fresh]), strict=True)
        )
        for decision, holder in self._other_holders(rivals).items():
            self._object(decision, f"is already enrolled as {holder}", "to have it under both names")
        fresh = _adding(decisions)
        labelled = [(one.offered.representation, one.offered.language) for one in fresh]
        for decision, likeness in zip(fresh, likenesses(self.model, known, labelled), strict=True):
            self._judge_voice(decision, likeness, rivals[decision])
        self._note_resemblance(_adding(decisions), rivals)
        if not stored:
            self._judge_newcomer(name, _adding(decisions))
        for decision in decisions:
            decision.refusal = (decision.repeats or decision).refusal
        return decisions

    def _find_copies(self, decisions: list[Decision], stored: list[StoredRecording]) -> None:
        by_digest = {digest: one for one in stored for digest in (one.digest, one.source)}
        for decision in decisions:
            copies = (by_digest[digest] for digest in decision.offered.digests if digest in by_digest)
            decision.stored = min(copies, key=lambda one: one.id, default=None)
        for decision, copy in self._by_sound(_adding(decisions), stored).items():
            decision.stored = copy
        earlier: dict[str, Decision] = {}
        for decision in _adding(decisions):
            digests = decision.offered.digests
            decision.repeats = next((earlier[digest] for digest in digests if digest in earlier), None)
            earlier |= dict.fromkeys(digests, decision.repeats or decision)

    def _other_holders(self, rivals: dict[Decision, Rival | None]) -> dict[Decision, str]:
        """Who else has each audio. Where only the sound can show that, it is whoever has that voice."""
        if self.transaction is None:
            return {}
        holders: dict[Decision, str] = {}
        for name in {rival.speaker for rival in rivals.values() if rival}:
            suspects = [decision for decision, rival in rivals.items() if rival and rival.speaker == name]
            holders |= dict.fromkeys(
                self._by_sound(suspects, self.transaction.catalogue.recordings(name)), name
            )
        for decision in rivals:
            if names := self.transaction.catalogue.holders(decision.offered.digests):
                holders[decision] = min(names)
        return holders

    def _by_sound(
        self, decisions: list[Decision], stored: list[StoredRecording]
    ) -> dict[Decision, StoredRecording]:
        """The copies among recordings from format 1, which have no source on record."""
        found: dict[Decision, StoredRecording] = {}
        for recording in stored:
            if recording.source is None and decisions and self.transaction:
                speech = self.transaction.stored_speech(recording)
                found |= {one: recording for one in decisions if same_sound(one.offered.speech, speech)}
        return found

    def _judge_voice(self, decision: Decision, likeness: Likeness, rival: Rival | None) -> None:
        name = decision.offered.speaker
        if likeness.disputed:
            unlike = f"the recordings given for {name} are not of one voice, and no voice has most of them"
        else:
            unlike = f"does not sound like the other recordings of {name}"
        unlike += f" (LLR {likeness.llr or 0:.1f})"
        if likeness.odd or (rival and rival.outweighs(likeness)):
            cause = f"{unlike}; it {_sounds_like(rival)}" if rival and rival.matches else unlike
            self._object(decision, cause, "if it is the same person")
        elif likeness.doubtful:
            decision.warnings.append(
                f"is only a weak match for the other recordings of {name} (LLR {likeness.llr:.1f})"
            )

    def _note_resemblance(self, adding: list[Decision], rivals: dict[Decision, Rival | None]) -> None:
        """Only if most of the recordings agree: among many, one will match somebody by chance."""
        matches = {one: rival for one in adding if (rival := rivals[one]) and rival.matches}
        votes = Counter(rival.speaker for rival in matches.values())
        for decision, rival in matches.items():
            if 2 * votes[rival.speaker] > len(adding) and not decision.objected:
                decision.warnings.append(f"{_sounds_like(rival)}, who is already enrolled")

    def _judge_newcomer(self, name: str, adding: list[Decision]) -> None:
        if (seconds := sum(one.offered.speech.seconds for one in adding)) < MIN_SPEAKER_SECONDS:
            for decision in adding:
                decision.refusal = (
                    f"too little speech: {seconds:.2f} s in all, "
                    f"and a new speaker needs {MIN_SPEAKER_SECONDS:g} s"
                )
        elif namesake := self.others.namesake(name):
            adding[0].warnings.append(
                f"went to the new name {name}, which differs only in case from {namesake}"
            )

    def _object(self, decision: Decision, cause: str, reason_to_force: str) -> None:
        decision.objected = True
        if self.force:
            decision.warnings.append(cause)
        else:
            decision.refusal = f"{cause}; {reason_to_force}, enrol it with --force"


def _adding(decisions: list[Decision]) -> list[Decision]:
    return [one for one in decisions if one.adds]


def _sounds_like(rival: Rival) -> str:
    return f"sounds like {rival.speaker} (LLR {rival.llr:.1f})"
