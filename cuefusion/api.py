"""Everything that a plugin may rely on. The built-in plugins import nothing else from the core."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cuefusion.arrays import (
    Array,
    Batch,
    blocks,
    concatenate,
    dense,
    has_bands_first,
    length,
    stack,
    stored_values,
    take,
)
from cuefusion.contracts.abilities import (
    AdaptsBranch,
    AdaptsToOneClass,
    AdaptsToSamples,
    Additive,
    CanBeNonNegative,
    ChecksBranches,
    ChecksClasses,
    ChoosesCues,
    CrossValidates,
    FitsLowRank,
    FitsWithFolds,
    HasDependencies,
    HasDetails,
    HasMembers,
    Locates,
    Shorthand,
    SkipsCues,
    SplitsCues,
    TakesCategories,
    able,
)
from cuefusion.contracts.component import Component, Example, learned, nested, resolve
from cuefusion.contracts.cue import Cue, Gives, Takes
from cuefusion.contracts.detections import Detection, Part, Portrait
from cuefusion.contracts.evidence import Evidence, Handle, PairwiseTransform, Predictor, Trained, Transform
from cuefusion.contracts.input_kind import InputKind, Source
from cuefusion.contracts.integrator import Integrator, MarginIntegrator
from cuefusion.contracts.kernel import DistanceKernel, Kernel
from cuefusion.contracts.learner import BaseLearner, Reads
from cuefusion.contracts.reading import recognise_columns, unusual_columns
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Target, Task
from cuefusion.engine.features import Bundle, Features, extract_together
from cuefusion.engine.k_means import Clusters, k_means
from cuefusion.engine.machine import Machine
from cuefusion.engine.priors import Priors
from cuefusion.engine.search import Trial, best_trial, cross_fit, fit_machine
from cuefusion.engine.softmax import calibrated_loss, fill_missing, fit_softmax, softmax, softmax_weights
from cuefusion.errors import DataError, GraphError, listing, suggestion, warn
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.runtime.compilation import compiled
from cuefusion.runtime.inputs import protect
from cuefusion.runtime.output import check_writable, replacing
from cuefusion.runtime.progress import stage
from cuefusion.runtime.threads import parallel_map
from cuefusion.samples.image import Image
from cuefusion.samples.numerals import are_numbers, customary_mark, decimal_mark, parse_number
from cuefusion.samples.view import View, is_missing
from cuefusion.samples.views import moved_ids, unmasked

if TYPE_CHECKING:
    from cuefusion.cli.options import heavy_work
    from cuefusion.cli.terminal import print_columns, working
    from cuefusion.data.datasets import read_dataset
    from cuefusion.evaluation.experiment import Experiment
    from cuefusion.evaluation.trials import Outcome

# What commands need is imported on first use, so that prediction does not wait for scikit-learn or pandas.
_FOR_COMMANDS = {
    "Experiment": "evaluation.experiment",
    "Outcome": "evaluation.trials",
    "heavy_work": "cli.options",
    "print_columns": "cli.terminal",
    "working": "cli.terminal",
    "read_dataset": "data.datasets",
}

__all__ = [
    "AdaptsBranch",
    "AdaptsToOneClass",
    "AdaptsToSamples",
    "Additive",
    "Array",
    "BaseLearner",
    "Batch",
    "Branch",
    "Bundle",
    "CanBeNonNegative",
    "ChecksBranches",
    "ChecksClasses",
    "ChoosesCues",
    "Clusters",
    "Component",
    "CrossValidates",
    "Cue",
    "DataError",
    "Detection",
    "DistanceKernel",
    "Evidence",
    "Example",
    "Experiment",
    "Features",
    "FitsLowRank",
    "FitsWithFolds",
    "Fusion",
    "Gives",
    "GraphError",
    "Handle",
    "HasDependencies",
    "HasDetails",
    "HasMembers",
    "Image",
    "InputKind",
    "Integrator",
    "Kernel",
    "Locates",
    "Machine",
    "MarginIntegrator",
    "Outcome",
    "PairwiseTransform",
    "Part",
    "Portrait",
    "Predictor",
    "Priors",
    "Reads",
    "Samples",
    "Shorthand",
    "SkipsCues",
    "Source",
    "SplitsCues",
    "Takes",
    "TakesCategories",
    "Target",
    "Task",
    "Trained",
    "Transform",
    "Trial",
    "View",
    "able",
    "are_numbers",
    "best_trial",
    "blocks",
    "calibrated_loss",
    "check_writable",
    "compiled",
    "concatenate",
    "cross_fit",
    "customary_mark",
    "decimal_mark",
    "dense",
    "extract_together",
    "fill_missing",
    "fit_machine",
    "fit_softmax",
    "has_bands_first",
    "heavy_work",
    "is_missing",
    "k_means",
    "learned",
    "length",
    "listing",
    "moved_ids",
    "nested",
    "parallel_map",
    "parse_number",
    "print_columns",
    "protect",
    "read_dataset",
    "recognise_columns",
    "replacing",
    "resolve",
    "softmax",
    "softmax_weights",
    "stack",
    "stage",
    "stored_values",
    "suggestion",
    "take",
    "unmasked",
    "unusual_columns",
    "warn",
    "working",
]


def __getattr__(name: str) -> Any:
    if name not in _FOR_COMMANDS:
        raise AttributeError(f"module 'cuefusion.api' has no attribute {name!r}")
    return getattr(import_module(f"cuefusion.{_FOR_COMMANDS[name]}"), name)
