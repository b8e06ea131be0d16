"""One code for a language, however it is written."""

import re
from functools import lru_cache

from samevoice.errors import ListError

# How tables say that a value is missing. "NA" is R's; Nauruan remains available as "na" and "nau".
_MISSING = re.compile(r"NA|NaN|(?i:|-|\?|#?n/a|null|none|und|unknown)")
_SEVERAL = re.compile(r"[/+&;,]| and ")


@lru_cache(maxsize=4096)
def language_code(text: str) -> str:
    """The shortest ISO 639 code for a code, a locale or a name: `EN`, `eng`, `en-US` and `English` give `en`.

    The dominant member of a macrolanguage takes its code, so Mandarin is `zh`, while Cantonese stays `yue`.
    """
    import langcodes

    label = text.strip()
    if _SEVERAL.search(label):
        raise ListError(f"{text!r} is not one language; use a code such as en or zh")
    try:
        language = langcodes.get(label) if langcodes.tag_is_valid(label) else langcodes.find(label)
    except LookupError:
        language = langcodes.Language.make()
    code = language.prefer_macrolanguage().language
    if code is None or code.startswith("x-"):
        raise ListError(f"{text!r} is not a known language; use a code such as en or zh")
    return code


def optional_language(text: str) -> str | None:
    """As `language_code`, for a cell that may say that the language is not known."""
    return None if _MISSING.fullmatch(text.strip()) else language_code(text)
