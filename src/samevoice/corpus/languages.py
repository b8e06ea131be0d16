"""One code for a language, however it is written."""

import re
from functools import lru_cache

from samevoice.errors import ListError

# How tables say that a value is missing. "NA" is R's; Nauruan remains available as "na" and "nau".
_MISSING = re.compile(r"NA|NaN|(?i:|-|\?|#?n/a|null|none|und|unknown)")
_SEVERAL = re.compile(r"[/+&;,]| and ")


@lru_cache(maxsize=4096)
def language_code(text: str) -> str:
    """One ISO 639 code for a code, a locale or a name: `EN`, `eng`, `en-US` and `English` give `en`.

    The dominant member of a macrolanguage takes its code, so Mandarin is `zh`, while Cantonese stays `yue`.
    """
    import langcodes
    from langcodes.data_dicts import MACROLANGUAGES

    label = text.strip()
    if _SEVERAL.search(label):
        raise ListError(f"{text!r} is not one language; use a code such as en or zh")
    # A name goes by way of its code, so that both get the same replacement: Tagalog, tl and tgl are fil.
    language = langcodes.get(label if langcodes.tag_is_valid(label) else _look_up(label))
    # The second part of zho-nan is the language itself; that of NIST's eng-usg is only a dialect.
    for part in language.extlangs or ():
        if language.language in (MACROLANGUAGES.get(part), "sgn"):
            language = langcodes.get(part)
    code = language.prefer_macrolanguage().language
    if code is None or not code.isalpha():
        raise ListError(f"{text!r} is not a known language; use a code such as en or zh")
    return code


def _look_up(label: str) -> str:
    """The code for a name, or a code such as tok that is newer than langcodes' registry; otherwise und."""
    import langcodes
    from language_data.names import code_to_names

    if re.fullmatch(r"[a-z]{3}", label.lower()) and code_to_names(label.lower()):
        return label
    try:
        code = langcodes.find(label).language or "und"
    except LookupError:
        return "und"
    return code if code.isalpha() else "und"  # "Private use" is a range of codes


def optional_language(text: str) -> str | None:
    """As `language_code`, for a cell that may say that the language is not known."""
    return None if _MISSING.fullmatch(text.strip()) else language_code(text)
