"""Built-in kinds of input."""

from cuefusion_builtin.catalog import entries, lazy_classes

ENTRIES = entries(
    __name__,
    ("numbers", "numeric:Numbers", "Rows of numbers: an array, a sparse matrix or a DataFrame."),
    ("image", "images:Images", "Image files, PIL images and arrays of pixels, with or without masks."),
    ("kernel-matrix", "matrices:KernelMatrix", "A Precomputed matrix of kernel values."),
    ("distance-matrix", "matrices:DistanceMatrix", "A Precomputed matrix of distances."),
    ("objects", "objects:Objects", "Whatever no other kind claims, for cues that take anything."),
)
__getattr__ = lazy_classes(ENTRIES)
