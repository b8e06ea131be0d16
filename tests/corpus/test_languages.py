import pytest

from samevoice.corpus.languages import language_code, optional_language
from samevoice.errors import ListError


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("en", ["EN", "eng", "en-US", "en_GB", "English", " english ", "English (US)"]),
        ("zh", ["zh", "cmn", "zho", "chi", "zh-CN", "Mandarin", "Chinese", "Mandarin Chinese", "中文"]),
        ("yue", ["yue", "zh-yue", "Cantonese"]),
        ("es", ["spa", "Spanish", "Español", "es-419"]),
        ("de", ["ger", "deu", "German"]),
        ("th", ["Thai"]),
        ("fil", ["fil", "tl", "tgl", "Tagalog", "Filipino"]),
        ("sr", ["sr", "sh", "hbs", "Serbo-Croatian"]),
        ("tok", ["tok", "TOK", "Toki Pona"]),
        ("nan", ["nan", "zho-nan", "zh-nan", "zh-min-nan", "nan-tw", "Min Nan"]),
        ("hak", ["zho-hak", "Hakka"]),
        ("zh", ["zho-cmn", "zh-Hant-TW"]),
        ("arz", ["ara-arz", "Egyptian Arabic"]),
        ("ar", ["ara-arb", "ar-EG"]),
        ("en", ["eng-usg", "eng-gbr"]),
        ("es", ["spa-car"]),
        ("ase", ["sgn-ase"]),
    ],
)
def test_every_spelling_gives_one_code(code, spellings):
    assert {language_code(text) for text in spellings} == {code}


@pytest.mark.parametrize(
    "text", ["", "xx", "Englsh", "42", "und", "x-mine", "Spanish and English", "en/es", "419", "Private use"]
)
def test_what_is_not_one_language_is_refused(text):
    with pytest.raises(ListError, match="language"):
        language_code(text)


def test_a_missing_value_is_not_nauruan():
    assert {optional_language(text) for text in ["", "NA", "n/a", "#N/A", "Unknown", "-"]} == {None}
    assert optional_language("na") == "na"
