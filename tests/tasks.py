"""Tasks for calling a learner or an integrator's parts directly."""

import numpy as np

from cuefusion import Branch
from cuefusion.graph.branch import Fusion
from cuefusion.graph.problem import Problem


def task_for(labels, groups=None, class_weight=None):
    problem = Problem.pose(Fusion({"any": Branch()}), np.arange(len(labels))[:, None], labels, groups)
    return problem.task(5, class_weight, 0)
