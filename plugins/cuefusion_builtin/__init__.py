"""The built-in plugins. They register through the same hooks, and import the same API, as a third party's."""

from cuefusion import Entry, hookimpl
from cuefusion_builtin import cues, inputs, integrators, kernels, learners, recipes, spatial


@hookimpl
def cuefusion_inputs() -> list[Entry]:
    return inputs.ENTRIES


@hookimpl
def cuefusion_cues() -> list[Entry]:
    return cues.ENTRIES + spatial.CUES


@hookimpl
def cuefusion_kernels() -> list[Entry]:
    return kernels.ENTRIES


@hookimpl
def cuefusion_learners() -> list[Entry]:
    return learners.ENTRIES + spatial.LEARNERS


@hookimpl
def cuefusion_integrators() -> list[Entry]:
    return integrators.ENTRIES + spatial.INTEGRATORS


@hookimpl
def cuefusion_recipes() -> list[Entry]:
    return recipes.ENTRIES + spatial.RECIPES


@hookimpl
def cuefusion_commands() -> list[Entry]:
    return [Entry("reproduce", "Run the two papers' experiments.", f"{__name__}.reproduction.command:command")]
