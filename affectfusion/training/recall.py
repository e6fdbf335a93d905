"""Unweighted average recall (UAR), which both fitting and evaluation report."""

import numpy as np

from affectfusion.core.arrays import Array


def unweighted_average_recall(correct: Array, true_classes: Array) -> float:
    """Compute the UAR, or balanced accuracy: the mean recall of the classes that occur.

    Parameters
    ----------
    correct : (examples,) bool array
        Whether each example was classified correctly.
    true_classes : (examples,) int array
    """
    recalls = [
        correct[true_classes == class_index].mean() for class_index in np.unique(true_classes)
    ]
    return float(np.mean(recalls))
