import unicodedata

import pytest

from samevoice.language.prompts import screen_prompt


@pytest.mark.parametrize(
    ("prompt", "rules"),
    [
        ("ಮನೆ", []),
        ("ಅಂಗಡಿ", []),  # anusvara is not a cluster
        ("ಬಸ್", []),  # nor is a final virama
        ("ಬಸ್ ಬಂತು", []),
        ("ಕಾರ್", []),
        ("ಕೃಷಿ", []),  # vocalic r is a vowel
        ("ಮಾಮಾ", []),
        ("ಗಲಗಲಿ", []),  # the second half has another vowel
        ("ಅಗ್ಗ", ["ottakshara"]),
        ("ಸ್ತ್ರೀ", ["ottakshara"]),
        ("ಪ್ರೀತಿ", ["ottakshara"]),  # r after a consonant is a subscript
        ("ಕರ್ರಗೆ", ["ottakshara"]),
        ("ರ\u200d್ಯಾಲಿ", ["ottakshara"]),
        ("ರ್\u200dಯಾಲಿ", ["ottakshara"]),
        ("ಬಸ್\u200cಗೆ", ["ottakshara"]),
        ("ಫ಼್ರೀ", ["ottakshara"]),
        ("ಸೂರ್ಯ", ["arka"]),
        ("ಕರ್ನಾಟಕ", ["arka"]),
        ("ಅರ್ಘ್ಯ", ["arka", "ottakshara"]),
        ("ಜುಳುಜುಳು", ["anukaranavyaya"]),
        ("ಜುಳು ಜುಳು", ["anukaranavyaya"]),
        ("ಜುಳು-ಜುಳು", ["anukaranavyaya"]),
        ("ಪಟಪಟನೆ", ["anukaranavyaya"]),
        ("ಟಕ್ ಟಕ್", ["anukaranavyaya"]),
    ],
)
def test_rules(prompt, rules):
    screening = screen_prompt(prompt)
    assert [flag.rule for flag in screening.flags] == rules
    assert screening.suitable == (not rules)


def test_flags_name_the_word_and_the_letters():
    first, second = screen_prompt("ನದಿ ಜುಳುಜುಳು ಹರಿಯುತ್ತದೆ.").flags
    assert (first.word, first.reason) == ("ಜುಳುಜುಳು", "ಜುಳು is said twice")
    assert second.word == "ಹರಿಯುತ್ತದೆ"
    assert second.reason.startswith("ತ್ತ ")


def test_halves_in_different_unicode_forms_are_one_repeat():
    half = "ಗೊಣ"
    assert not screen_prompt(half + unicodedata.normalize("NFD", half)).suitable


def test_other_scripts_do_not_pass_unchecked():
    assert screen_prompt("agga julujulu") == ("agga julujulu", False, [])
    assert not screen_prompt("agga julujulu").suitable
