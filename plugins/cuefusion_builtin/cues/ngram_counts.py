"""Counts the word and character n-grams of texts in any script, by their hashes.

Saved models hold these hashes, so what a text hashes to must never change.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse

from cuefusion.api import Array, compiled

BLANK = 0
"""The hash of a text with nothing in it. Those of words are even too, and those of characters are odd."""

_HASHES = 2**31 - 2
_SPACE, _LETTER, _MARK, _SINGLE, _INVISIBLE = range(5)
# The scripts that put no space between words, as their letters' Unicode names begin.
_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "YI ", "TAI ")
_START, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x9E3779B97F4A7C15)


def count_ngrams(texts: Sequence[str], words: Sequence[int], characters: Sequence[int]) -> sparse.csr_array:
    """A row for each text and a column for each hash. `words` and `characters` are the lengths to count."""
    folded = [unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()) for text in texts]
    codes = np.frombuffer("".join(folded).encode("utf-32-le", "surrogatepass"), "<u4")
    roles = np.zeros(int(codes.max(initial=0)) + 1, np.uint8)
    roles[codes] = 1
    roles[roles > 0] = [_role(chr(code)) for code in np.flatnonzero(roles)]
    lengths, rows, start = (np.array(words, np.int64), np.array(characters, np.int64)), [], 0
    for text in folded:
        hashes = _hashes(codes[start : start + len(text)], roles, *lengths)
        hashes.sort()
        rows.append(_runs(hashes))
        start += len(text)
    columns, counts = map(np.concatenate, zip(*rows, strict=True))
    return rows_of(counts, columns, np.cumsum([0, *(len(own) for own, _ in rows)]), _HASHES)


def rows_of(values: Array, columns: Array, starts: Array, width: int) -> sparse.csr_array:
    """A CSR array with 32-bit indices where they will do, since scipy widens the columns to match the starts."""
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, width))


@cache
def _role(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "Z" or category == "Cc" or name == "ZERO WIDTH SPACE":
        return _SPACE
    if category == "Cf" or name.startswith("VARIATION SELECTOR") or name == "ARABIC TATWEEL":
        return _INVISIBLE
    if category[0] == "M":
        return _MARK
    return _LETTER if category[0] in "LN" and not name.startswith(_UNSPACED) else _SINGLE


@compiled
def _mixed(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state ^ value) * _PRIME
    return state ^ (state >> np.uint64(32))


@compiled
def _column(state: np.uint64, parity: int) -> int:
    return 2 + 2 * (np.int64(_mixed(state, _START) >> np.uint64(1)) % (_HASHES // 2 - 1)) + parity  # type: ignore[return-value]


@compiled
def _hashes(codes: Array, roles: Array, words: Array, characters: Array) -> Array:
    """The hash of each n-gram of one text, as often as it occurs."""
    tokens, n_tokens = np.empty(len(codes), np.uint64), 0
    # The visible characters, with one space before, between and after their runs.
    spaced, n_spaced, last = np.full(len(codes) + 2, 32, np.uint32), 1, _SPACE
    for code in codes:
        role = roles[code]
        if role == _INVISIBLE or role == last == _SPACE:
            continue
        if role != _SPACE:
            if last == _SPACE or not (role == _MARK or role == last == _LETTER):
                tokens[n_tokens] = _START
                n_tokens += 1
            tokens[n_tokens - 1] = _mixed(tokens[n_tokens - 1], np.uint64(code))
            spaced[n_spaced] = code
        n_spaced += 1
        if role != _MARK or last == _SPACE:
            last = role
    if n_tokens == 0:
        return np.full(1, BLANK, np.int32)
    n_spaced += last != _SPACE

    hashes, count = np.empty(n_tokens * len(words) + n_spaced * len(characters), np.int32), 0
    for length in words:
        for first in range(n_tokens - length + 1):
            state = _START
            for place in range(first, first + length):
                state = _mixed(state, tokens[place])
            hashes[count] = _column(state, 0)
            count += 1
    for length in characters:
        for first in range(n_spaced - length + 1):
            state = _START
            for place in range(first, first + length):
                if spaced[place] == 32 and first < place < first + length - 1:
                    break
                state = _mixed(state, np.uint64(spaced[place]))
            else:
                hashes[count] = _column(state, 1)
                count += 1
    return hashes[:count]


@compiled
def _runs(ascending: Array) -> tuple[Array, Array]:
    """The distinct values and their counts. For a short text, `np.unique` takes longer than all the rest."""
    values, counts, last = np.empty_like(ascending), np.zeros(len(ascending), np.float32), -1
    for value in ascending:
        if last < 0 or value != values[last]:
            last += 1
            values[last] = value
        counts[last] += 1
    return values[: last + 1].copy(), counts[: last + 1].copy()
