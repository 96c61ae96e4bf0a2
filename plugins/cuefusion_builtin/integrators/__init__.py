"""Built-in integrators."""

from cuefusion_builtin.catalog import entries, lazy_classes

ENTRIES = entries(
    __name__,
    ("auto", "auto:Auto", "DAS over the single cues and one more machine on their joint kernel."),
    ("concatenation", "concatenation:Concatenation", "One SVM on all the features side by side."),
    ("das", "das:DAS", "Discriminative accumulation: a weighted sum of margins."),
    ("das-dt", "trees:DASTree", "A tree over the classes, with its own cue weights at each node."),
    ("voting", "trees:Voting", "A tree over the classes, with one cue at each node."),
    ("majority", "majority:Majority", "Each cue votes for a class, plainly or with weights."),
    ("probabilistic", "probabilistic:Probabilistic", "The sum or product of the cues' calibrated probabilities."),
    ("usg-mrf", "usg_mrf:USGMRF", "The sum of the cues' spin-glass energies."),
    ("kernel-sum", "kernel_sum:KernelSum", "One machine on the weighted sum of the cues' kernels."),
    ("kernel-product", "kernel_product:KernelProduct", "One machine on the product of the cues' kernels."),
    ("mkl", "mkl:MKL", "Multiple kernel learning: an SVM that learns the weights of its summed kernel."),
    ("stacking", "stacking:Stacking", "SVM-DAS: a second machine on all the cues' margins."),
    ("race", "race:Race", "DAS over several learners on one table, training only those that earn it."),
    ("cascade", "cascade:Cascade", "DAS that extracts costly cues only for samples still in doubt."),
)
__getattr__ = lazy_classes(ENTRIES)
