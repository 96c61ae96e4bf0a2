"""Built-in learners."""

from cuefusion_builtin.catalog import entries, lazy_classes

ENTRIES = entries(
    __name__,
    ("svm", "svm:SVM", "Support vector machines, each class against the rest."),
    ("linear", "linear:Logistic", "Logistic regression, on dense or sparse features of any width."),
    ("boosted-trees", "boosted_trees:BoostedTrees", "Gradient-boosted decision trees."),
    ("extra-trees", "extra_trees:ExtraTrees", "A forest of extremely randomised trees."),
    ("adaboost", "adaboost:AdaBoost", "Boosted decision stumps, each class against the rest."),
    ("nearest-neighbor", "nearest_neighbor:NearestNeighbor", "The class of the nearest training sample."),
    ("sg-mrf", "sg_mrf:SGMRF", "A spin-glass Markov random field: a kernel density for each class."),
    ("one-class-svm", "one_class_svm:OneClassSVM", "Encloses a class without seeing any other."),
    ("sklearn", "adapter:SklearnLearner", "Any scikit-learn classifier."),
)
__getattr__ = lazy_classes(ENTRIES)
