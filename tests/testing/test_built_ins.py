import pytest

from cuefusion.contracts.registry import registry
from cuefusion.testing import check_plugin

NAMES = sorted({entry.qualified_name for entry in registry().entries if entry.distribution == "cuefusion"})


@pytest.mark.parametrize("name", NAMES)
def test_every_built_in_conforms(name):
    check_plugin(name)
