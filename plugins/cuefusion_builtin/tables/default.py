"""The default graph for one table."""

from typing import Any

from cuefusion.api import Branch, Fusion


def table_branches(categorical: tuple[int, ...] = ()) -> Fusion:
    """Learners that fail in different ways, simplest first. `categorical` holds the positions of category codes."""

    def named(name: str, **settings: Any) -> dict[str, Any]:
        return {"name": f"cuefusion:{name}", "categorical": categorical, **settings}

    branches = {
        "linear": Branch(named("splines", pieces=0), learner="cuefusion:linear"),
        "additive": Branch(named("splines"), learner="cuefusion:linear"),
        "svm": Branch(named("splines", pieces=1)) if categorical else Branch(),
        "whitened-svm": Branch(named("splines", pieces=0, whiten=True)),
        "laplace-svm": Branch(named("splines", pieces=1), "cuefusion:laplace"),
        "boosted-trees": Branch(named("ranks"), learner=named("boosted-trees")),
        "extra-trees": Branch(named("ranks", components=16), learner=named("extra-trees")),
    }
    return Fusion(branches, "cuefusion:race")
