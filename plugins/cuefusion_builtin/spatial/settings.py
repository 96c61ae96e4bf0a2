"""The settings that a part model alone and a fusion of part models have in common."""

from typing import Any

import attrs
import numpy as np

from cuefusion_builtin.spatial.constellation import Search
from cuefusion_builtin.spatial.pyramid import LEVELS_PER_OCTAVE
from cuefusion_builtin.validators import as_tuple, one_of, positive


def _around_one(_: object, field: "attrs.Attribute[Any]", value: tuple[float, ...]) -> None:
    if len(value) != 2 or not 0.25 <= value[0] <= 1 <= value[1]:
        raise ValueError(f"{field.name!r} must be a least scale from 0.25 to 1 and a most of 1 or more, not {value!r}")


@attrs.frozen(slots=False, kw_only=True)
class SearchSettings:
    background: str | int | None = "background"
    scales: tuple[float, ...] = attrs.field(default=(0.6, 2.0), converter=as_tuple, validator=[positive, _around_one])
    mirror: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))
    occlusion: float = attrs.field(default=0.1, validator=[positive, attrs.validators.lt(1)])
    appearance_weight: tuple[float, ...] = attrs.field(default=(0.1, 0.3, 1.0), converter=as_tuple, validator=positive)
    positions: str = attrs.field(
        default="dense", validator=[attrs.validators.instance_of(str), one_of("dense", "points")]
    )

    @property
    def search(self) -> Search:
        least, most = np.rint(LEVELS_PER_OCTAVE * np.log2(self.scales)).astype(int).tolist()
        return Search(tuple(range(least, most + 1)), self.mirror, self.occlusion, self.positions == "points")
