"""From text to IPA phones and their articulatory features. Only training needs this, and its libraries."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from samevoice.arrays import Array
from samevoice.errors import ModelError

Words = list[list[str]]  # the phones of each word

_VOICES = {"en": "en-us", "es": "es-419", "fr": "fr-fr", "no": "nb", "zh": "cmn-latn-pinyin"}
# Where espeak-ng's symbols are not IPA, or not the IPA that PanPhon reads. A space parts two phones.
_SYMBOLS = {"ɚ": "ə˞", "ᵻ": "ɨ", "g": "ɡ"}
_MANDARIN = {
    "ph": "pʰ",
    "th": "tʰ",
    "kh": "kʰ",
    "tsh": "tsʰ",
    "tɕh": "tɕʰ",
    "ts.": "ʈʂ",
    "ts.h": "ʈʂʰ",
    "s.": "ʂ",
    "χ": "x",
    "i.": "ɻ̩",
    "i̪": "ɹ̩",
    "ʲ": "ɥ",
    "onɡ": "ʊ ŋ",
    "ər": "ə˞",
}
_TONE = re.compile(r"[\dɜ]$")  # espeak-ng prints the tone 3 as ɜ
_AFFRICATE = re.compile("(?<=[tdʈɖ])(?=[szʃʒɕʑʂʐ])|(?<=p)(?=f)")


def can_transcribe(language: str) -> bool:
    from phonemizer.backend import EspeakBackend

    if not EspeakBackend.is_available():
        raise ModelError("training a phone recogniser needs the program espeak-ng, which is not installed")
    return bool(EspeakBackend.is_supported_language(_VOICES.get(language, language)))


def transcribe(texts: Sequence[str], language: str) -> list[Words]:
    """The phones of each text, without stress or tone."""
    from phonemizer.backend import EspeakBackend
    from phonemizer.separator import Separator

    if not can_transcribe(language):
        raise ModelError(f"espeak-ng cannot transcribe the language {language!r}")
    backend = EspeakBackend(_VOICES.get(language, language), language_switch="remove-flags")
    # In capitals, short words are spelt out.
    lines = [_pinyin(text) if language == "zh" else text.lower() for text in texts]
    spoken = backend.phonemize(lines, separator=Separator(phone=" ", word="|"), strip=True)
    return [[phones for word in line.split("|") if (phones := _phones(word, language))] for line in spoken]


@cache
def sounds(phone: str) -> tuple[str, ...]:
    """The simple sounds in a phone: two in a diphthong, one in an affricate."""
    return tuple(sound.replace("\u0361", "") for sound in _table().ipa_segs(_AFFRICATE.sub("\u0361", phone)))


@cache
def articulation(phone: str) -> Array:
    """PanPhon's features (-1, 0 or 1) of the start of a phone, and then of its end."""
    vectors = _table().word_to_vector_list(_AFFRICATE.sub("\u0361", phone), numeric=True)
    return np.array(vectors[0] + vectors[-1], np.int8)


def _phones(word: str, language: str) -> list[str]:
    symbols = word.translate(str.maketrans(_SYMBOLS)).split()
    if language == "zh":
        toneless = (_TONE.sub("", symbol) for symbol in symbols)
        symbols = " ".join(_MANDARIN.get(symbol, symbol) for symbol in toneless).split()
    return [phone for symbol in symbols if (phone := "".join(sounds(symbol)))]


def _pinyin(text: str) -> str:
    from pypinyin import Style, lazy_pinyin

    return " ".join(lazy_pinyin(text, style=Style.TONE3, neutral_tone_with_five=True))


@cache
def _table() -> Any:
    from panphon import FeatureTable

    return FeatureTable()
