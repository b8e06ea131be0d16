"""Lu et al.'s score-level combination: α·llr(eigenchannels) + (1 − α)·llr(language factors)."""

from samevoice.systems.fused import Fused


class JfaFused(Fused):
    name = "jfa-fused"
    members = ("jfa", "jfa-language-only")
