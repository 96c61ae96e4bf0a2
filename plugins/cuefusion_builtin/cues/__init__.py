"""Built-in cues."""

from cuefusion_builtin.catalog import entries, lazy_classes

ENTRIES = entries(
    __name__,
    ("color-histogram", "color:ColorHistogram", "Joint histogram of pixel colours in rg, RGB or HSV."),
    (
        "receptive-field-histogram",
        "receptive_fields:ReceptiveFieldHistogram",
        "Joint histogram of Gaussian derivatives.",
    ),
    ("pixels", "pixels:Pixels", "The image itself, as a small thumbnail."),
    ("vector", "vector:Vector", "A table's rows, scaled to suit what they hold."),
    ("precomputed", "precomputed:PrecomputedRows", "The rows of a Precomputed view."),
)
__getattr__ = lazy_classes(ENTRIES)
