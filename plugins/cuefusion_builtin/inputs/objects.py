"""Samples of no known kind."""

import attrs

from cuefusion.api import Example, InputKind, View
from cuefusion_builtin.inputs.cells import Claim


@attrs.frozen
class Objects(InputKind):
    """Whatever no other kind claims. Only a cue that takes anything can read it, and gets each sample as given."""

    holds, noun = "any", "arbitrary objects"

    @classmethod
    def examples(cls) -> list[Example]:
        return [Example(cls(), data=[{"size": 1}, {"size": 2}] * 3, labels=[0, 1] * 3)]

    def recognises(self, view: View) -> float:
        return Claim.ANYTHING
