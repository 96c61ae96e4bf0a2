"""Deals samples into folds that keep groups whole and classes as even as the groups allow."""

import numpy as np
from scipy import sparse

from cuefusion.arrays import Array


def assign_folds(labels: Array, groups: Array, count: int, seed: int) -> Array:
    """Each sample's fold, from labels and groups numbered from 0. With few groups there are fewer folds.

    Unlike scikit-learn's splitters, this accepts a class with fewer samples than there are folds.
    """
    n_groups = groups.max() + 1
    shuffled = np.random.default_rng(seed).permutation(n_groups)
    if n_groups == len(labels):
        folds = np.empty(len(labels), dtype=np.intp)
        folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % count
        return folds

    # Largest group first, each goes to the fold that so far has least of its classes.
    shares = sparse.csr_array((1 / np.bincount(labels)[labels], (groups, labels)))
    sizes = np.bincount(groups)
    filled, fold_sizes = np.zeros((count, shares.shape[1])), np.zeros(count)
    fold_of = np.empty(n_groups, dtype=np.intp)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        row = slice(shares.indptr[group], shares.indptr[group + 1])
        classes, share = shares.indices[row], shares.data[row]
        fold = fold_of[group] = np.lexsort((fold_sizes, (filled[:, classes] @ share).round(12)))[0]
        filled[fold, classes] += share
        fold_sizes[fold] += sizes[group]
    return fold_of[groups]
