"""Joint factor analysis with language factors (Lu et al., 2009): M = m + B·g + V·y + D·z + U·x.

Only training needs language labels. A recording's language factors are estimated from its sound.
"""

from samevoice.systems.jfa import Jfa


class JfaLanguage(Jfa):
    """Language factors and eigenchannels in one model."""

    name = "jfa-language"
    ranks = Jfa.ranks._replace(languages=10)


class JfaLanguageOnly(Jfa):
    """Language factors with no eigenchannels."""

    name = "jfa-language-only"
    ranks = JfaLanguage.ranks._replace(channels=0)
