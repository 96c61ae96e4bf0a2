"""Classify images, or any data with several views, by fusing cues."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cuefusion.contracts.cue import Cue as Cue
    from cuefusion.contracts.hooks import Entry as Entry
    from cuefusion.contracts.hooks import hookimpl as hookimpl
    from cuefusion.contracts.integrator import Integrator as Integrator
    from cuefusion.contracts.kernel import Kernel as Kernel
    from cuefusion.contracts.learner import BaseLearner as BaseLearner
    from cuefusion.errors import CuefusionError as CuefusionError
    from cuefusion.estimators.classifier import FusionClassifier as FusionClassifier
    from cuefusion.estimators.detector import FusionDetector as FusionDetector
    from cuefusion.estimators.loading import load as load
    from cuefusion.graph.branch import Branch as Branch
    from cuefusion.reporting.evaluation import evaluate as evaluate
    from cuefusion.samples.image import Masked as Masked
    from cuefusion.samples.precomputed import Precomputed as Precomputed
    from cuefusion.samples.views import Views as Views

# Imported on first use, so that listing plugins and printing help never pay for numpy.
_EXPORTS = {
    "BaseLearner": "contracts.learner",
    "Branch": "graph.branch",
    "Cue": "contracts.cue",
    "CuefusionError": "errors",
    "Entry": "contracts.hooks",
    "FusionClassifier": "estimators.classifier",
    "FusionDetector": "estimators.detector",
    "Integrator": "contracts.integrator",
    "Kernel": "contracts.kernel",
    "Masked": "samples.image",
    "Precomputed": "samples.precomputed",
    "Views": "samples.views",
    "evaluate": "reporting.evaluation",
    "hookimpl": "contracts.hooks",
    "load": "estimators.loading",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'cuefusion' has no attribute {name!r}")
    return getattr(import_module(f"cuefusion.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
