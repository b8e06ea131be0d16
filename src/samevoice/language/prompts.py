"""Screens Kannada enrolment prompts for the words that leave long pauses, and so little speech to enrol.

The three kinds of word are those of Nagaraja and Jayanna (2013), as Askar's 2014 survey reports them.
"""

import re
import unicodedata
from typing import NamedTuple

_CONSONANT = "[\u0c95-\u0cb9\u0cdd\u0cde]\u0cbc?"  # with its nukta, if any
_VOWEL = "[\u0c85-\u0c94\u0ce0\u0ce1]"
_SIGN = "[\u0cbc\u0cbe-\u0ccd\u0cd5\u0cd6\u0ce2\u0ce3]"  # changes the consonant before it
_VIRAMA = "\u0ccd"
_RA = "\u0cb0"
_JOINER = "[\u200c\u200d]"
_LETTER = "[\u0c80-\u0ce3\u200c\u200d]"

_WORD = re.compile(f"(?:{_CONSONANT}|{_VOWEL}){_LETTER}*")
_AKSHARA = re.compile(f"{_VOWEL}|(?:{_CONSONANT}{_VIRAMA})*{_CONSONANT}")
_CLUSTER = re.compile(f"(?:{_CONSONANT}{_JOINER}?{_VIRAMA}{_JOINER}?)+{_CONSONANT}")
# A zero-width joiner beside the virama asks for a full ra over a subscript, which is not arka.
_ARKA = re.compile(f"{_RA}{_VIRAMA}\u200c?(?!{_RA})(?={_CONSONANT})")
_REPEAT = re.compile(f"({_LETTER}{{2,16}}?){_JOINER}?[\\s\\-\u2010-\u2013]*\\1(?!{_SIGN}){_LETTER}*")


class Flag(NamedTuple):
    word: str
    rule: str  # "ottakshara", "arka" or "anukaranavyaya"
    reason: str


class Screening(NamedTuple):
    prompt: str
    kannada: bool  # the rules say nothing about a prompt in another script
    flags: list[Flag]

    @property
    def suitable(self) -> bool:
        return self.kannada and not self.flags


def screen_prompt(prompt: str) -> Screening:
    """Find the words of a prompt that are better left out, each with the reason."""
    text = unicodedata.normalize("NFC", prompt)
    words = list(_WORD.finditer(text))
    flags = [flag for word in words for flag in (*_clusters(word[0]), *_repetition(text, word.start()))]
    return Screening(prompt, bool(words), list(dict.fromkeys(flags)))


def _clusters(word: str) -> list[Flag]:
    flags = []
    for cluster in _CLUSTER.findall(word):
        if arka := _ARKA.match(cluster):
            flags.append(Flag(word, "arka", f"{cluster} has r before a consonant"))
            cluster = cluster[arka.end() :]
        if _VIRAMA in cluster:
            flags.append(Flag(word, "ottakshara", f"{cluster} joins consonants with no vowel between them"))
    return flags


def _repetition(text: str, start: int) -> list[Flag]:
    repeat = _REPEAT.match(text, start)
    # One syllable said twice is an ordinary word, such as "mama".
    if repeat and len(_AKSHARA.findall(repeat[1])) >= 2:
        return [Flag(repeat[0], "anukaranavyaya", f"{repeat[1]} is said twice")]
    return []
