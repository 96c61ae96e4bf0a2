"""cuefusion's own errors and warnings. Each message names its cause and reads well without a traceback."""

import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import takewhile
from traceback import walk_stack


class CuefusionError(ValueError):
    """Base of every error here. It is a ValueError because scikit-learn expects one from a bad `fit`."""


class DataError(CuefusionError):
    """The samples or labels cannot be used as given."""


class GraphError(CuefusionError):
    """The graph, a recipe, or a component's name or settings cannot work."""


class PluginError(CuefusionError):
    """A plugin failed to load, or broke its contract."""


class ModelFileError(CuefusionError):
    """A model cannot be saved, or a file cannot be opened as one."""


class OverwriteError(CuefusionError):
    """An output of a command would replace one of its inputs."""


class ClusterError(CuefusionError):
    """The Dask cluster failed in the middle of the work."""


def suggestion(wrong: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or all of them when none is near."""
    names = sorted(set(known))
    if nearest := get_close_matches(str(wrong).lower(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {listing(names, limit=30)}." if names else "There are none to choose from."


def unknown_labels(unknown: Iterable[object], known: Iterable[object]) -> str:
    """A sentence that names the test labels that training never saw, each with the nearest that it did.

    >>> unknown_labels(["Low.", "Low."], ["high", "low"])
    "Training never saw the test label 'Low.' (nearest: 'low')."
    """
    spellings = {str(label).casefold(): str(label) for label in known}

    def with_nearest(label: str) -> str:
        nearest = get_close_matches(label.casefold(), spellings, n=1, cutoff=0)
        return f"{label!r} (nearest: {spellings[nearest[0]]!r})" if nearest else repr(label)

    labels = list(dict.fromkeys(map(str, unknown)))
    # Only those that are shown are matched: a column of measurements has thousands.
    named = listing([*map(with_nearest, labels[:8]), *labels[8:]], limit=8)
    return f"Training never saw the test label{'s' * (len(labels) > 1)} {named}."


def listing(items: Iterable[object], limit: int = 8) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:limit]) + (f" and {len(texts) - limit} more" if len(texts) > limit else "")


def warn(message: str) -> None:
    """A warning that points at the user's own line, however deep inside cuefusion it arises."""
    packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in walk_stack(sys._getframe()))
    inside = takewhile({"cuefusion", "cuefusion_builtin"}.__contains__, packages)
    warnings.warn(message, stacklevel=len(list(inside)) + 1)
