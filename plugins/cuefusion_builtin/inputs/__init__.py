"""Built-in kinds of input."""

from cuefusion_builtin.catalog import entries, lazy_classes

ENTRIES = entries(
    __name__,
    ("numbers", "numeric:Numbers", "Rows of numbers: an array, a sparse matrix or a DataFrame."),
    ("categories", "categories:Categories", "A column of values that repeat, such as colours or postcodes."),
    ("dates", "dates:Dates", "A column of dates or times."),
    ("table", "table:Table", "A DataFrame's numbers, categories and dates together."),
    ("text", "texts:Texts", "Free text, in any script."),
    ("id", "texts:Ids", "A column that only names its rows, and is left out."),
    ("image", "images:Images", "Image files, PIL images and arrays of pixels, with or without masks."),
    ("kernel-matrix", "matrices:KernelMatrix", "A Precomputed matrix of kernel values."),
    ("distance-matrix", "matrices:DistanceMatrix", "A Precomputed matrix of distances."),
    ("objects", "objects:Objects", "Whatever no other kind claims, for cues that take anything."),
)
__getattr__ = lazy_classes(ENTRIES)
