"""Every check fails on a component that has the fault it looks for."""

import time

import attrs
import numpy as np
import pytest

from cuefusion.api import (
    Array,
    BaseLearner,
    Cue,
    Example,
    Kernel,
    MarginIntegrator,
    Trained,
    dense,
    fill_missing,
    learned,
)
from cuefusion.contracts.input_kind import InputKind
from cuefusion.testing import check_plugin, common, contracts, run_checks
from cuefusion.testing.data import labels_of

CAUGHT = []


def caught_by(check, advice):
    def note(cls):
        CAUGHT.append(pytest.param(cls, check, advice, id=cls.__name__))
        return cls

    return note


def failures(plugin):
    return {outcome.check: outcome.message for outcome in run_checks(plugin) if outcome.status == "failed"}


class SoundCue(Cue):
    use_mask = False

    def extract(self, sample):
        return sample.rgb.mean(axis=(0, 1))


class SoundKernel(Kernel):
    accepts = ("vector",)

    def compare(self, rows, columns):
        return dense(rows) @ dense(columns).T


@attrs.frozen
class SoundLearner(BaseLearner):
    means_: Array = learned()

    accepts = ("vector",)

    def fit(self, data, task):
        means = [dense(data)[task.labels == label].mean(axis=0) for label in range(task.n_classes)]
        return attrs.evolve(self, means_=np.array(means))

    def margins(self, data):
        return dense(data) @ self.means_.T


class SoundIntegrator(MarginIntegrator):
    def combine(self, margins):
        return margins.sum(axis=0)


class TextLength(Cue):
    takes = "any"

    @classmethod
    def examples(cls):
        return [Example(cls(), ["ab" * (label + 1) for label in labels_of(2)], labels_of(2))]

    def extract(self, sample):
        return np.array([float(len(sample))])


@caught_by("construction", "Put @attrs.frozen above the class")
class Undecorated(SoundCue):
    bins: int = 8


@caught_by("construction", "override the classmethod `examples`")
@attrs.frozen
class NeedsArguments(SoundCue):
    bins: int


@caught_by("declarations", "Did you mean 'histogram'?")
class Misdeclared(SoundCue):
    gives = "histograms"


@caught_by("declarations", "Make it a tuple")
class AcceptsText(SoundKernel):
    accepts = "vector"


@caught_by("declared features", "Supply data and labels in `examples`")
class NeedsData(SoundCue):
    takes = "any"


@caught_by("declared features", "1-D arrays")
class GivesMatrices(Cue):
    def extract(self, sample):
        return sample.grey


@caught_by("declared features", "(height, width, values)")
class FlatMap(GivesMatrices):
    gives = "map"


@caught_by("declared features", "NaN")
class UnknownPoints(Cue):
    gives = "points"

    def extract(self, sample):
        return sample.grey * np.nan


@caught_by("declared features", "negative values")
class NegativeHistogram(SoundCue):
    gives = "histogram"

    def extract(self, sample):
        return -super().extract(sample)


@caught_by("declared features", "fitted copy")
class ReturnsNothing(SoundCue):
    def fit(self, extracted, labels, seed):
        pass


@caught_by("other images", "On a grey image")
class AssumesColor(Cue):
    def extract(self, sample):
        return sample.pixels[:, :, 0].mean(keepdims=True)[0]


@caught_by("other images", "On an 8 x 8 image")
class AssumesOneSize(Cue):
    def extract(self, sample):
        return sample.grey[0]


@caught_by("masks", "same features whatever the mask")
class ClaimsToUseMasks(SoundCue):
    use_mask = True


@caught_by("undeclared masks", "declare `use_mask = False`")
class IgnoresMasks(Cue):
    extract = SoundCue.extract


@caught_by("whole model", "IndexError")
@attrs.frozen
class OffersAnImpossibleSetting(Cue):
    channel: int = 0

    def candidates(self):
        return [self, attrs.evolve(self, channel=3)]

    def extract(self, sample):
        return sample.rgb[..., self.channel].mean(keepdims=True)[0]


@caught_by("determinism", "default_rng(seed)")
class Unseeded(SoundCue):
    def extract(self, sample):
        return super().extract(sample) + np.random.default_rng().normal(0, 1e-6)


@caught_by("batch independence", "Learn any statistics in fit")
class CentresItsBatch(SoundCue):
    def encode(self, extracted):
        return extracted - extracted.mean(axis=0)


@caught_by("unchanged inputs", "wrote to its input")
class DarkensTheSharedImage(Cue):
    def extract(self, sample):
        sample.grey[:] /= 2
        return sample.grey.mean(keepdims=True)[0]


@caught_by("thread safety", "disturb each other")
class SharesScratch(SoundCue):
    scratch = np.zeros(3)

    def extract(self, sample):
        self.scratch[:] = super().extract(sample)
        time.sleep(1e-3)
        return self.scratch.copy()


@caught_by("pickling", "learned() fields")
class KeepsStateAside(SoundCue):
    def fit(self, extracted, labels, seed):
        vars(fitted := attrs.evolve(self))["mean"] = extracted.mean()
        return fitted

    def encode(self, extracted):
        return extracted - vars(self).get("mean", 0)


@caught_by("declared matrix", "Return (rows, columns)")
class Transposed(SoundKernel):
    def compare(self, rows, columns):
        return super().compare(columns, rows)


@caught_by("symmetry", "k(x, y) differs from k(y, x)")
class Lopsided(SoundKernel):
    def compare(self, rows, columns):
        return super().compare(rows, abs(columns))


@caught_by("tiling", "depends on the other columns")
class ScalesByItsColumns(SoundKernel):
    def compare(self, rows, columns):
        return super().compare(rows, columns) / columns.shape[0]


@caught_by("shared comparisons", "wrote to its argument")
class SquaresInPlace(SoundKernel):
    def similarity(self, compared):
        return np.square(compared, out=compared)


@caught_by("definiteness", "definite = False")
class Indefinite(SoundKernel):
    def similarity(self, compared):
        return -compared


@caught_by("sparse features", "cuefusion.api.dense")
class DenseOnly(SoundKernel):
    def compare(self, rows, columns):
        return np.einsum("ik,jk->ij", rows, columns)


@caught_by("declared margins", "shape")
class GivesLabels(SoundLearner):
    def margins(self, data):
        return super().margins(data).argmax(axis=1)


@caught_by("margin sign", "higher for the likelier class")
class Backwards(SoundLearner):
    def margins(self, data):
        return -super().margins(data)


@caught_by("margin sign", "With two classes")
class ScoresTheFirstOfTwo(SoundLearner):
    def margins(self, data):
        margins = super().margins(data)
        return margins[:, 0] if margins.shape[1] == 2 else margins


@caught_by("held out margins", "shuffled labels")
class KnowsTheAnswers(SoundLearner):
    def held_out(self, data, task):
        return np.eye(task.n_classes)[task.labels]


@caught_by("held out margins", "shuffled labels")
class HoldsNothingOut(SoundIntegrator):
    def fit(self, branches, task):
        fitted = super().fit(branches, task).predictor
        return Trained(fitted, fitted.margins(task.samples) + 2 * np.eye(task.n_classes)[task.labels])


@caught_by("one class", "drop `handles_one_class`")
class CannotDetect(SoundLearner):
    handles_one_class = True

    def margins(self, data):
        return super().margins(data) * (len(self.means_) > 1)


@caught_by("low rank", "On the low-rank path")
@attrs.frozen
class BackwardsOnLandmarks(BaseLearner):
    votes_: Array = learned()

    reads = "kernel"

    def fit(self, data, task):
        return attrs.evolve(self, votes_=np.eye(task.n_classes)[task.labels])

    def fit_low_rank(self, data, among_landmarks, task):
        fitted = attrs.evolve(self, votes_=-data.T @ self.fit(data, task).votes_)
        return fitted, fitted.margins(data)

    def margins(self, data):
        return data @ self.votes_


@caught_by("shares", "names of its branches")
class SharesOfStrangers(SoundIntegrator):
    def shares(self):
        return {"stranger": 1.0}


@caught_by("contributions", "do not add up")
class HalfContributions(SoundIntegrator):
    def contributions(self, samples):
        return dict(zip(self.members_, fill_missing(self.member_margins(samples)) / 2, strict=True))


@caught_by("missing cues", "fill_missing")
class ClaimsMissingCues(SoundIntegrator):
    handles_missing = True


@caught_by("recognition", "taken for arbitrary objects")
class Unassuming(InputKind):
    holds, noun = "record", "records"

    @classmethod
    def examples(cls):
        return [Example(cls(), data=[{"size": 1}, {"size": 2}] * 3, labels=[0, 1] * 3)]


@pytest.mark.parametrize("sound", [SoundCue, SoundKernel, SoundLearner(), SoundIntegrator, TextLength])
def test_the_components_that_the_faults_are_added_to_pass(sound):
    check_plugin(sound)


@pytest.mark.parametrize(("faulty", "check", "advice"), CAUGHT)
def test_a_fault_is_caught_with_advice(faulty, check, advice):
    assert advice in failures(faulty)[check]


def test_check_plugin_raises_with_every_failure():
    with pytest.raises(AssertionError, match=r"(?s)cue Unseeded: determinism failed.*thread safety failed"):
        check_plugin(Unseeded)


DOUBLES_ITS_SETTING = """
    @attrs.frozen
    class It(Cue):
        side: int = attrs.field(default=2, converter=lambda side: 2 * side)

        @classmethod
        def examples(cls):
            from cuefusion.api import Example

            return [Example(cls(3))]

        def extract(self, sample):
            return sample.resized(self.side, self.side).grey.ravel()
"""
INSTALLED = {
    "save and load": (DOUBLES_ITS_SETTING, "after saving and loading"),
    "recipe round trip": (DOUBLES_ITS_SETTING, "TOML recipe"),
    "registration": ("class Other(Cue): pass\nIt = Other", "Name the class as 'acme.part:Other'"),
}


@pytest.mark.parametrize("check", INSTALLED)
def test_a_fault_that_shows_only_when_installed(site, check):
    source, advice = INSTALLED[check]
    site.provide("acme", "cue", "faulty", source)
    assert advice in failures("acme:faulty")[check]


def test_a_heavy_import_and_an_impossible_recipe(site):
    hooks = """
        import numpy
        from cuefusion import Entry, hookimpl

        @hookimpl
        def cuefusion_recipes():
            return [Entry("faulty", "A summary.", "acme:faulty.toml")]
    """
    site.install("acme", hooks)
    (site.folder / "acme" / "faulty.toml").write_text("[branches.a]\ncue = 'local-jets'\nkernel = 'rbf'")
    found = failures("acme")
    assert "Listing it imports numpy" in found["light import"]
    assert "gives point sets" in found["recipe"]


def test_no_check_lacks_a_faulty_component():
    checks = [*common.CHECKS, *(check for checks in contracts.CHECKS.values() for check in checks)]
    assert {check.__name__.replace("_", " ") for check in checks} <= {*(case.values[1] for case in CAUGHT), *INSTALLED}
