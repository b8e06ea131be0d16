"""Which speakers of the background corpus are kept from training and fitting."""

import zlib

from samevoice import Recording

FITTING, CALIBRATING, TESTING = range(3)


def third_of(speaker: str) -> int:
    """What a speaker is used for. Those for calibrating also join the last fit of a back end."""
    return zlib.crc32(speaker.encode()) % 3


def is_kept_out(recordings: list[Recording]) -> bool:
    """Whether a speaker is kept as a member of galleries. Our own encoder cannot spare many.

    Of those for calibrating or testing, they are the multilingual ones and a third of those with many
    recordings. The other multilingual ones are the only change of language that the encoder hears.
    """
    speaker = recordings[0].speaker
    if len({one.language for one in recordings}) > 1:
        return third_of(speaker) != FITTING
    return len(recordings) > 3 and _is_spared(speaker, 3)


def is_unheard(recordings: list[Recording]) -> bool:
    """Whether our own encoder never trains on a speaker: those kept out, and others to be strangers."""
    return is_kept_out(recordings) or _is_spared(recordings[0].speaker, 9)


def _is_spared(speaker: str, one_in: int) -> bool:
    return third_of(speaker) != FITTING and zlib.crc32(speaker.encode()) // 3 % one_in == 0
