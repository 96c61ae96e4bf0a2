"""A pretrained text network as a cue."""

import re
from typing import Self

import attrs
from attrs import validators

from cuefusion.api import Array, Batch, Cue, learned
from cuefusion_deep.checkpoint import TEXT_FILES, Checkpoint, find, model_field

# E5's files do not mention its prefix. Only the last part of a name or a path counts.
_E5 = re.compile(r"\be5-[^/\\]*[/\\]?$")


@attrs.frozen
class SentenceEncoder(Cue):
    """The embedding of a text from a Hugging Face model, on a GPU where there is one.

    Tokens are pooled and normalised as the model's sentence-transformers files say. Without such files, they are
    averaged. A trained model records a digest of the files, and refuses to predict with any others.

    Parameters
    ----------
    model : str or path
        A folder with config.json, model.safetensors and tokenizer.json or, if there is no such folder, a name on the
        Hugging Face hub.
    revision : str, optional
        A branch, tag or commit on the hub. Training records the commit that it used.
    prefix : str, optional
        Put before every text. By default "query: " for a model with "e5-" in its name, as E5 was trained, or else none.
    max_tokens : int
        The rest of a longer text is not read. The model's own limit holds if it is lower.
    precision : {"float32", "bfloat16"}
        bfloat16 is faster on processors that have instructions for it, and slower on those that do not.
    """

    model: str = model_field("intfloat/e5-small-v2")
    revision: str | None = attrs.field(default=None, validator=validators.optional(validators.instance_of(str)))
    prefix: str | None = attrs.field(default=None, validator=validators.optional(validators.instance_of(str)))
    max_tokens: int = attrs.field(default=256, validator=[validators.instance_of(int), validators.ge(8)])
    precision: str = attrs.field(default="float32", validator=validators.in_(("float32", "bfloat16")))

    digest_: str | None = learned()
    commit_: str | None = learned()
    """None if the weights came from a local folder."""

    takes = "text"
    # Enough to sort into runs of about one length.
    batch_size = 256

    def depends_on(self) -> str:
        return self._checkpoint().digest

    def extract_batch(self, samples: list[str]) -> Array:
        checkpoint = self._checkpoint()
        # Importing torch takes seconds, which `describe` and `inspect` should not spend.
        from cuefusion_deep.text_network import text_network

        usual = "query: " if _E5.search(self.model) else ""
        network = text_network(checkpoint, self.precision, self.max_tokens)
        return network.embed(samples, usual if self.prefix is None else self.prefix)

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        checkpoint = self._checkpoint()
        return attrs.evolve(self, digest_=checkpoint.digest, commit_=checkpoint.commit)

    def _checkpoint(self) -> Checkpoint:
        return find(self.model, TEXT_FILES, self.revision, self.digest_, self.commit_)
