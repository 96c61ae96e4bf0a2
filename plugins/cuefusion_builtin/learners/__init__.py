"""Built-in learners."""

from cuefusion_builtin.catalog import entries, lazy_classes

ENTRIES = entries(
    __name__,
    ("svm", "svm:SVM", "Support vector machines, each class against the rest."),
)
__getattr__ = lazy_classes(ENTRIES)
