"""What a component may do beyond its contract. It has an ability by defining the method; it need inherit nothing."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol, TypeGuard, TypeVar, cast

from cuefusion.arrays import Array, Batch
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.detections import Detection, Portrait
from cuefusion.contracts.evidence import Predictor
from cuefusion.contracts.learner import BaseLearner
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task

Ability = TypeVar("Ability")


def able(value: object, ability: Callable[..., Ability]) -> TypeGuard[Ability]:
    """Whether the value's class has the methods of this protocol. A setting of the same name does not count."""
    return _has_methods(cast(Hashable, type(value)), ability)


@cache
def _has_methods(cls: type, ability: type) -> bool:
    return all(callable(getattr(cls, name, None)) for name in vars(ability) if not name.startswith("_"))


class AdaptsToSamples(Protocol):
    def suited_to(self, sample: Any) -> Cue:
        """This cue, with any setting that depends on the kind of data settled by the first training sample."""


class TakesCategories(Protocol):
    def with_categories(self, positions: tuple[int, ...]) -> Any:
        """This cue or learner, set for rows that have category codes in these columns."""


class CanBeNonNegative(Protocol):
    def non_negative(self) -> Cue:
        """This cue, set to give no negative values if its settings leave that open. Some kernels need it."""


class AdaptsToOneClass(Protocol):
    def for_one_class(self) -> Any:
        """This cue or kind of input, set to keep whatever sets a sample apart, such as sheer size."""


class SplitsCues(Protocol):
    def split(self, cue: Cue) -> Mapping[str, Cue]:
        """If this fitted kind's samples have parts that the cue cannot take at once, a cue for each part by name."""


class HasDependencies(Protocol):
    def depends_on(self) -> str:
        """Whatever else this cue's features depend on, such as a digest of weights on disk, for the feature cache."""


class ChoosesCues(Protocol):
    def cues(self, cue: Cue) -> tuple[Cue, ...]:
        """What this learner has extracted for a branch with this cue. With several, `data` is a list of tuples."""


class AdaptsBranch(Protocol):
    def adapted(self, branch: Any) -> Any:
        """The `Branch` to train in place of this one, whose learner this is. Asked before any data is read."""


class ChecksClasses(Protocol):
    def check_classes(self, classes: Sequence[Any]) -> None:
        """Raise a `DataError` if this learner cannot serve data with these labels. Asked before any work."""


class CrossValidates(Protocol):
    def held_out(self, data: Batch, task: Task) -> Array:
        """This learner's out-of-fold margins, where folds can share work. NaN for a class that a fold's fit lacked."""


class FitsWithFolds(Protocol):
    def fit_with_folds(self, data: Batch, task: Task) -> tuple[BaseLearner, Array]:
        """A fitted learner and its out-of-fold margins, where the folds' fits make up the learner or settle it."""


class FitsLowRank(Protocol):
    def fit_low_rank(self, data: Array, among_landmarks: Array, task: Task) -> tuple[BaseLearner, Array]:
        """A fitted learner and its out-of-fold margins, from comparisons with a few landmarks, not all the samples."""


class ChecksBranches(Protocol):
    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        """Why this integrator cannot fuse these `Branch` or `Fusion` values, if it cannot. Asked before any work."""


class Shorthand(Protocol):
    def expand(self, branches: Mapping[str, Any]) -> Any:
        """The `Fusion` that this integrator stands for on these branches, which is trained in its place."""


class HasMembers(Protocol):
    def members(self) -> Mapping[str, Predictor]:
        """This integrator's fitted branches that can judge a sample alone, by name. `explain` shows their votes."""


class Additive(Protocol):
    def contributions(self, samples: Samples) -> dict[str, Array] | None:
        """Each branch's (samples, classes) term, if this integrator's margins are a sum of such terms."""


class SkipsCues(Protocol):
    def always_consulted(self) -> Iterable[object]:
        """This integrator's learned values whose cues every prediction needs. Others are extracted on demand."""


class HasDetails(Protocol):
    def details(self, classes: Sequence[str]) -> list[str]:
        """Lines for `inspect` on what this integrator learned beyond the shares, such as a tree."""


class Locates(Protocol):
    def locate(self, samples: Samples) -> list[list[Detection]]:
        """For each sample, its accepted detections or else its best candidate; none if it lacks the cues."""

    def portraits(self) -> list[Portrait]:
        """What this integrator has learned of each class."""


def members_of(fitted: object) -> Mapping[str, Predictor]:
    return fitted.members() if able(fitted, HasMembers) else {}


def handles_missing(integrator: object) -> bool:
    """Whether it copes with samples that lack some cues. If not, the core refuses such samples on its behalf."""
    return getattr(integrator, "handles_missing", False)


def handles_one_class(component: object) -> bool:
    """Whether a learner or an integrator can do without a second class, as `FusionDetector` needs."""
    declared = getattr(component, "handles_one_class", False)
    return bool(declared) and not isinstance(declared, property)  # Of a class, a property tells nothing.


def handles_low_rank(component: object) -> bool:
    """Whether a learner or an integrator can do with kernels or distances that have landmarks as their columns."""
    return able(component, FitsLowRank) or getattr(component, "handles_landmarks", False)
