import pytest

from samevoice.errors import ModelError
from samevoice.language.transcription import sounds, transcribe


@pytest.mark.parametrize(
    ("language", "text", "phones"),
    [
        ("en", "CHOOSE A TEACHER", "tʃ uː z | ɐ | t iː tʃ ə˞"),
        ("es", "¡Mucho año!", "m u tʃ o | a ɲ o"),
        ("zh", "中国，吃饭。", "ʈʂ ʊ ŋ | k uo | ʈʂʰ ɻ̩ | f a n"),
    ],
)
def test_transcripts_are_plain_ipa(espeak, language, text, phones):
    assert transcribe([text], language) == [[word.split() for word in phones.split("|")]]


def test_every_text_keeps_its_place(espeak):
    spoken = transcribe(["sí", "...", "no\nno", "sol"], "es")
    assert [len(words) for words in spoken] == [1, 0, 2, 1]


def test_a_language_without_a_voice_is_refused(espeak):
    with pytest.raises(ModelError, match="cannot transcribe the language 'kab'"):
        transcribe(["azul"], "kab")


def test_an_affricate_is_one_sound_and_a_diphthong_two():
    assert (sounds("tɕʰ"), sounds("aɪ")) == (("tɕʰ",), ("a", "ɪ"))
