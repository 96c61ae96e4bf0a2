"""Other libraries' frames and series, as the pandas ones that every kind of input reads."""

from typing import Any

NO_IDS = ("position",)
"""The name of an index that the user's own frame did not have, and that so identifies nothing."""


def as_pandas(values: Any) -> Any:
    """A polars or Arrow table or column, or any other that narwhals knows, in pandas. The rest is left as it is."""
    if not any(hasattr(type(values), method) for method in ("to_pandas", "collect")):
        return values
    import narwhals  # Slow to import, like pandas, and a model of images needs neither.
    import pandas as pd

    wrapped = narwhals.from_native(values, pass_through=True, allow_series=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    if wrapped is values and not type(values).__module__.startswith("pyarrow"):
        return values
    try:
        converted = wrapped.to_pandas()
    except ImportError:  # polars converts by way of pyarrow, which it does not install.
        is_column = isinstance(wrapped, narwhals.Series)
        converted = (
            _column(wrapped) if is_column else pd.DataFrame({name: _column(wrapped[name]) for name in wrapped.columns})
        )
    if isinstance(converted.index, pd.RangeIndex):
        converted.index = converted.index.rename(NO_IDS)
    return converted


def _column(series: Any) -> Any:
    import narwhals
    import pandas as pd

    is_category = series.dtype in (narwhals.Categorical, narwhals.Enum)
    cells = series.to_numpy() if series.dtype.is_numeric() else series.to_list()
    return pd.Series(cells, dtype="category" if is_category else None, name=series.name)


def ids_of(values: Any) -> Any:
    """The pandas index that the user gave the rows, or None."""
    index = getattr(values, "index", None)
    return index if hasattr(index, "equals") and index.name != NO_IDS else None  # type: ignore[union-attr]


def names_of(values: Any) -> tuple[str, ...] | None:
    """A DataFrame's column names, if all are text. scikit-learn takes no others for names."""
    names = tuple(getattr(values, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None
