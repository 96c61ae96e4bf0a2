"""Early fusion, the baseline that the other integrators are compared with."""

from collections.abc import Mapping
from typing import Any

import attrs

from cuefusion.api import Branch, Fusion, Integrator
from cuefusion_builtin.integrators.kernel_product import KernelProduct
from cuefusion_builtin.kernels.vectors import RBF
from cuefusion_builtin.learners.svm import SVM


@attrs.frozen
class Concatenation(Integrator):
    """One RBF SVM on all the features side by side, with each cue scaled to the same total variance.

    Squared distances add over blocks of columns, so this is trained as `kernel-product` of the cues' RBF kernels at
    one relative width. The branches' own kernels and learners are not used, and nested fusions are flattened.
    """

    handles_missing = handles_landmarks = True

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        unfit = [name for name, leaf in _leaves(branches).items() if leaf.cue.gives not in ("vector", "histogram")]
        return f"the cue {unfit[0]!r} gives no vector to put beside the others." if unfit else None

    def expand(self, branches: Mapping[str, Any]) -> Fusion:
        plain = {name: attrs.evolve(leaf, kernel=RBF(), learner=SVM()) for name, leaf in _leaves(branches).items()}
        return Fusion(plain, KernelProduct())


def _leaves(branches: Mapping[str, Any]) -> dict[str, Branch]:
    return {".".join(path): leaf for name, node in branches.items() for path, leaf in node.leaves((name,))}
