"""Built-in integrators."""

from cuefusion_builtin.catalog import entries, lazy_classes

ENTRIES = entries(
    __name__,
    ("das", "das:DAS", "Discriminative accumulation: a weighted sum of margins."),
)
__getattr__ = lazy_classes(ENTRIES)
