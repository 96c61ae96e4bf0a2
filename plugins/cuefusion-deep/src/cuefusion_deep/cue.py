"""A pretrained network as a cue."""

from typing import Any, Self

import attrs
from attrs import validators

from cuefusion.api import Array, Batch, Cue, Image, learned
from cuefusion_deep.checkpoint import IMAGE_FILES, Checkpoint, find, model_field


@attrs.frozen
class PretrainedNetwork(Cue):
    """The embedding from a Hugging Face or timm image model, on a GPU where there is one.

    The whole image is resized to a square, without cropping, and normalised by the model's own image processor. A
    trained model records a digest of the network's files, and refuses to predict with any others. Masks are not used.

    Parameters
    ----------
    model : str or path
        A folder with config.json and model.safetensors or, if there is no such folder, a name on the Hugging Face hub.
    revision : str, optional
        A branch, tag or commit on the hub. Training records the commit that it used.
    side : int
        The height and width of the network's input.
    pooling : {"model", "mean"}
        The network's own summary of the image, such as its class token, or the mean over its last layer's positions.
    precision : {"float32", "bfloat16"}
        bfloat16 is faster on processors that have instructions for it, and slower on those that do not.
    """

    model: str = model_field("facebook/dinov2-small")
    revision: str | None = attrs.field(default=None, validator=validators.optional(validators.instance_of(str)))
    side: int = attrs.field(
        default=224, validator=[validators.instance_of(int), validators.ge(16), validators.le(2048)]
    )
    pooling: str = attrs.field(default="model", validator=validators.in_(("model", "mean")))
    precision: str = attrs.field(default="float32", validator=validators.in_(("float32", "bfloat16")))

    digest_: str | None = learned()
    commit_: str | None = learned()
    """None if the weights came from a local folder."""
    legacy_: bool | None = learned()
    """True in a model that version 0.1.0 trained, which keeps that version's features."""

    use_mask = False
    state_version = 2

    @classmethod
    def migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        return state if state.get("digest_") is None else {**state, "legacy_": True}

    @property
    def max_side(self) -> int:
        # The shorter side of an oblong picture should still fill the square.
        return 2 * self.side

    def depends_on(self) -> str:
        return self._checkpoint().digest

    def extract_batch(self, samples: list[Image]) -> Array:
        checkpoint = self._checkpoint()
        # Importing torch takes seconds, which `describe` and `inspect` should not spend.
        from cuefusion_deep.network import network

        return network(checkpoint, self.precision, self.side, self.pooling, bool(self.legacy_)).embed(samples)

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        checkpoint = self._checkpoint()
        return attrs.evolve(self, digest_=checkpoint.digest, commit_=checkpoint.commit)

    def _checkpoint(self) -> Checkpoint:
        return find(self.model, IMAGE_FILES, self.revision, self.digest_, self.commit_)
