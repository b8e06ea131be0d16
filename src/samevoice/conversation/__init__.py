"""Who spoke when, and in which language."""

from samevoice.conversation.diarisation import timeline
from samevoice.conversation.turns import Timeline, Turn

__all__ = ["Timeline", "Turn", "timeline"]
