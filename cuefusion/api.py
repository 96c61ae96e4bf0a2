"""Everything that a plugin may rely on. The built-in plugins import nothing else from the core."""

from cuefusion.arrays import Array, Batch, blocks, concatenate, dense, length, stack, stored_values, take
from cuefusion.compilation import compiled
from cuefusion.components.component import Component, Example, learned, nested, resolve
from cuefusion.components.cue import Cue, Gives, Takes
from cuefusion.components.integrator import Integrator, MarginIntegrator, Predictor, Trained
from cuefusion.components.kernel import DistanceKernel, Kernel
from cuefusion.components.learner import BaseLearner, Reads
from cuefusion.data.image import Image
from cuefusion.errors import DataError, GraphError, listing, suggestion
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.calibration import calibrated_loss, fill_missing, softmax, softmax_weights
from cuefusion.graph.handles import Handle
from cuefusion.graph.locating import Detection, Part, Portrait
from cuefusion.graph.probes import Bundle, Features, PairwiseProbe, Probe
from cuefusion.graph.samples import Samples
from cuefusion.graph.task import Task
from cuefusion.graph.training import Evidence, Machine, Trial, best_trial, cross_fit, fit_machine
from cuefusion.progress import stage
from cuefusion.threads import parallel_map

__all__ = [
    "Array",
    "BaseLearner",
    "Batch",
    "Branch",
    "Bundle",
    "Component",
    "Cue",
    "DataError",
    "Detection",
    "DistanceKernel",
    "Evidence",
    "Example",
    "Features",
    "Fusion",
    "Gives",
    "GraphError",
    "Handle",
    "Image",
    "Integrator",
    "Kernel",
    "Machine",
    "MarginIntegrator",
    "PairwiseProbe",
    "Part",
    "Portrait",
    "Predictor",
    "Probe",
    "Reads",
    "Samples",
    "Takes",
    "Task",
    "Trained",
    "Trial",
    "best_trial",
    "blocks",
    "calibrated_loss",
    "compiled",
    "concatenate",
    "cross_fit",
    "dense",
    "fill_missing",
    "fit_machine",
    "learned",
    "length",
    "listing",
    "nested",
    "parallel_map",
    "resolve",
    "softmax",
    "softmax_weights",
    "stack",
    "stage",
    "stored_values",
    "suggestion",
    "take",
]
