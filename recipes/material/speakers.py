"""Which speakers of the background corpus are kept from training and fitting."""

import zlib

from samevoice import Recording

FITTING, CALIBRATING, TESTING = range(3)


def third_of(speaker: str) -> int:
    """What a speaker is used for. Those for calibrating also join the last fit of a back end."""
    return zlib.crc32(speaker.encode()) % 3


def is_kept_out(recordings: list[Recording]) -> bool:
    """Whether our own encoder never trains on a speaker. It cannot spare two thirds, so it spares few.

    They are the multilingual ones, and a third of those for calibrating or testing with many recordings.
    """
    speaker = recordings[0].speaker
    spared = third_of(speaker) != FITTING and zlib.crc32(speaker.encode()) // 3 % 3 == 0
    return len({one.language for one in recordings}) > 1 or (spared and len(recordings) > 3)
