"""Splits a chained Ogg file into its links (RFC 3533): FFmpeg stops at a new rate or channel count."""

import re
from collections.abc import Iterator

from samevoice.audio.opening import Window

_FIRST_PAGE = re.compile(rb"OggS\x00\x02\x00{8}")  # version 0, beginning of stream, granule position 0
_PAGE_HEADER = 27  # bytes, of which the last counts the segments


def is_ogg(head: bytes) -> bool:
    return head.startswith(b"OggS")


def ogg_links(file: Window) -> Iterator[Window]:
    start = 0
    while start < file.size:
        # A link opens with a first page for each of its streams.
        body = start
        while _FIRST_PAGE.match(header := file.at(body, _PAGE_HEADER)):
            body += _PAGE_HEADER + header[-1] + sum(file.at(body + _PAGE_HEADER, header[-1]))
        stop = file.find(_FIRST_PAGE, body, file.size)
        yield file.part(start, stop)
        start = stop
