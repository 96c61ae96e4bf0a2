"""Tasks for calling a learner or an integrator's parts directly."""

import numpy as np

from cuefusion import Branch
from cuefusion.engine.classes import Classes
from cuefusion.engine.problem import Problem
from cuefusion.graph.branch import Fusion


def task_for(labels, groups=None, class_weight=None):
    problem = Problem.pose(
        Fusion({"any": Branch()}), Classes(class_weight), np.arange(len(labels))[:, None], labels, groups
    )
    return problem.task(5, 0)
