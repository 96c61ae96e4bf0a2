import os
from pathlib import Path

import attrs
import pytest
from click.testing import CliRunner
from hypothesis import settings

from cuefusion import Branch
from cuefusion.cli import main
from cuefusion_builtin.tables.default import table_branches
from tests.distributions import site  # noqa: F401
from tests.synthetic import striped_images, write_class_folders

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("CUEFUSION_DATA"):
        pytest.skip("set CUEFUSION_DATA to run the tests on real data")
    return Path(os.environ["CUEFUSION_DATA"]).resolve()


@pytest.fixture
def photos(tmp_path):
    """A folder with a folder of images for each of four classes."""
    write_class_folders(tmp_path / "photos", *striped_images())
    return tmp_path / "photos"


@pytest.fixture
def svm_alone(monkeypatch):
    """Tables get one branch in place of the race, for tests that fit many models and are not about learners."""
    monkeypatch.setattr("cuefusion_builtin.inputs.numeric.Numbers.default_branches", Branch())


@pytest.fixture
def short_race(monkeypatch):
    """The race with few trees, for tests that need all its learners and not their full accuracy."""
    few = {"boosted-trees": {"rounds": 3}, "extra-trees": {"trees": 2}}
    branches = {
        name: attrs.evolve(branch, learner=attrs.evolve(branch.learner, **few.get(name, {})))
        for name, branch in table_branches().branches.items()
    }
    race = attrs.evolve(table_branches(), branches=branches)
    monkeypatch.setattr("cuefusion_builtin.inputs.numeric.Numbers.default_branches", race)


@pytest.fixture
def cli():
    """Runs the command in this process. A traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )
