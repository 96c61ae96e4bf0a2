"""A text as the TF-IDF of its n-grams."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, Batch, Cue, GraphError, compiled, learned
from cuefusion_builtin.cues.ngram_counts import BLANK, count_ngrams, rows_of
from cuefusion_builtin.validators import as_tuple, whole

_LENGTHS = attrs.validators.deep_iterable(whole(1, 16))


@attrs.frozen
class NGrams(Cue):
    """The TF-IDF of a text's word and character n-grams, in any script, as a sparse row.

    Texts are compared after NFKC normalisation and case folding. A word is a run of letters and digits, with their
    combining marks. A punctuation mark, an emoji, and a letter of a script without spaces, such as Chinese or Thai,
    is each a word of its own. Character n-grams may begin or end with a space, but do not cross one.

    An n-gram that occurs c times, and in d of n training texts, has the value (1 + ln c) (1 + ln((1 + n) / (1 + d))).
    The words, and the characters, are then each scaled to a length of 1. A blank text has a column of its own.

    Parameters
    ----------
    words : int or sequence of int
        The lengths of the word n-grams, or () for none.
    characters : int or sequence of int
        The lengths of the character n-grams, or () for none.
    min_texts : int
        An n-gram is kept if this many training texts have it.
    max_features : int
        The most n-grams to keep. Those in the most texts come first.
    """

    words: tuple[int, ...] = attrs.field(default=(1, 2), converter=as_tuple, validator=_LENGTHS)
    characters: tuple[int, ...] = attrs.field(default=(4,), converter=as_tuple, validator=_LENGTHS)
    min_texts: int = attrs.field(default=2, validator=whole(1))
    max_features: int = attrs.field(default=100_000, validator=whole(1))

    hashes_: Array = learned()
    """Ascending, one for each column. The first is a blank text's."""
    idf_: Array = learned()

    takes = "text"
    batch_size = 256
    default_kernel = "cuefusion:linear"

    def __attrs_post_init__(self) -> None:
        if not self.words and not self.characters:
            raise GraphError("The cue 'n-grams' needs a length in 'words' or in 'characters'.")

    def extract_batch(self, samples: Sequence[str]) -> Batch:
        return count_ngrams(samples, self.words, self.characters)

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        hashes, texts = np.unique(extracted.indices, return_counts=True)
        common = np.flatnonzero((texts >= self.min_texts) & (hashes != BLANK))
        kept = np.sort(common[np.argsort(-texts[common], kind="stable")[: self.max_features]])
        idf = 1 + np.log((1 + extracted.shape[0]) / (1 + texts[kept]))
        return attrs.evolve(
            self, hashes_=np.append(BLANK, hashes[kept]).astype(np.int32), idf_=np.append(1, idf).astype(np.float32)
        )

    def encode(self, extracted: Batch) -> Batch:
        cells = _weighted(extracted.data, extracted.indices, extracted.indptr, self.hashes_, self.idf_)
        return rows_of(*cells, len(self.hashes_))


@compiled
def _weighted(counts: Array, hashes: Array, starts: Array, known: Array, idf: Array) -> tuple[Array, Array, Array]:
    """The values, columns and row starts of the TF-IDF matrix."""
    # Hashes are spread evenly, so their leading bits say where among the known ones to look.
    shift = 31 - int(np.log2(len(known)))
    firsts = np.full(2 ** (31 - shift), len(known), np.int32)
    for column in range(len(known) - 1, -1, -1):
        firsts[known[column] >> shift] = column
    values, columns = np.empty(len(counts), np.float32), np.empty(len(counts), np.int32)
    ends, end = np.zeros(len(starts), np.int64), 0
    for row in range(len(starts) - 1):
        squares = np.zeros(2)
        for cell in range(starts[row], starts[row + 1]):
            column = firsts[hashes[cell] >> shift]
            while column < len(known) and known[column] < hashes[cell]:
                column += 1
            if column < len(known) and known[column] == hashes[cell]:
                values[end] = idf[column] * (1 + np.log(counts[cell]) if counts[cell] > 1 else 1)
                columns[end] = column
                squares[known[column] & 1] += values[end] ** 2
                end += 1
        lengths = np.sqrt(squares)
        for cell in range(ends[row], end):
            values[cell] /= lengths[known[columns[cell]] & 1]
        ends[row + 1] = end
    return values[:end].copy(), columns[:end].copy(), ends
