"""Built-in kernels."""

from cuefusion_builtin.catalog import entries, lazy_classes

ENTRIES = entries(
    __name__,
    ("chi2", "histograms:ChiSquare", "exp(-gamma chi-square), the usual choice for histograms."),
    ("generalized", "histograms:Generalized", "exp(-gamma sum |x^a - y^a|^b)."),
    ("intersection", "histograms:Intersection", "Histogram intersection, sum min(x, y)."),
    ("rbf", "vectors:RBF", "exp(-gamma |x - y|^2), the usual choice for vectors."),
    ("laplace", "vectors:Laplace", "exp(-gamma |x - y|), for rough boundaries between vectors."),
    ("linear", "vectors:Linear", "The dot product."),
    ("cosine", "vectors:Cosine", "The cosine of the angle between two vectors."),
    ("match", "match:Match", "For point sets: the mean correlation of each point with its best match."),
    ("precomputed", "precomputed:PrecomputedKernel", "A Precomputed kernel's own values."),
    ("precomputed-distance", "precomputed:PrecomputedDistance", "exp(-gamma d) for Precomputed distances."),
)
__getattr__ = lazy_classes(ENTRIES)
