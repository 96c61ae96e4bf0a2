"""The cue of a learner that reads its input itself, as a pipeline that picks columns or vectorizes text does."""

from typing import Any

import attrs

from cuefusion.api import Batch, Cue
from cuefusion_builtin import foreign


@attrs.frozen
class AsGiven(Cue):
    estimator: Any

    takes, gives, untouched, batch_size = "any", "samples", True, 4096

    @property
    def own_columns(self) -> tuple[str, ...] | None:
        return foreign.own_columns(self.estimator)

    @property
    def needs_table(self) -> bool:
        return foreign.needs_table(self.estimator)

    def extract_batch(self, samples: Batch) -> Batch:
        return samples

    def refusal_to_save(self) -> str:
        return "a model file holds no scikit-learn objects, since they change between versions; pickle the model"

    def __str__(self) -> str:
        return "as given"
