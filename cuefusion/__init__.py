"""Classify images, or any data with several views, by fusing cues."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cuefusion.components.cue import Cue as Cue
    from cuefusion.components.integrator import Integrator as Integrator
    from cuefusion.components.kernel import Kernel as Kernel
    from cuefusion.components.learner import BaseLearner as BaseLearner
    from cuefusion.data.image import Masked as Masked
    from cuefusion.data.precomputed import Precomputed as Precomputed
    from cuefusion.data.views import Views as Views
    from cuefusion.errors import CuefusionError as CuefusionError
    from cuefusion.graph.branch import Branch as Branch
    from cuefusion.graph.classifier import FusionClassifier as FusionClassifier
    from cuefusion.graph.detector import FusionDetector as FusionDetector
    from cuefusion.graph.loading import load as load
    from cuefusion.hookspecs import Entry as Entry
    from cuefusion.hookspecs import hookimpl as hookimpl
    from cuefusion.reporting.evaluation import evaluate as evaluate

# Imported on first use, so that listing plugins and printing help never pay for numpy.
_EXPORTS = {
    "BaseLearner": "components.learner",
    "Branch": "graph.branch",
    "Cue": "components.cue",
    "CuefusionError": "errors",
    "Entry": "hookspecs",
    "FusionClassifier": "graph.classifier",
    "FusionDetector": "graph.detector",
    "Integrator": "components.integrator",
    "Kernel": "components.kernel",
    "Masked": "data.image",
    "Precomputed": "data.precomputed",
    "Views": "data.views",
    "evaluate": "reporting.evaluation",
    "hookimpl": "hookspecs",
    "load": "graph.loading",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'cuefusion' has no attribute {name!r}")
    return getattr(import_module(f"cuefusion.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
