"""The picture itself as a cue."""

import attrs

from cuefusion.api import Array, Cue, Image
from cuefusion_builtin.validators import whole


@attrs.frozen
class Pixels(Cue):
    """The image itself, as a small thumbnail.

    Parameters
    ----------
    side : int
        The thumbnail's height and width.
    color : bool
    """

    side: int = attrs.field(default=16, validator=whole(1, 256))
    color: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))

    use_mask = False

    @property
    def use_color(self) -> bool:
        return self.color

    @property
    def max_side(self) -> int:
        return max(256, self.side)

    def extract(self, sample: Image) -> Array:
        thumbnail = sample.resized(self.side, self.side)
        return (thumbnail.rgb if self.color else thumbnail.grey).ravel()
