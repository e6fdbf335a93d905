"""Experts, the base classifiers of the late fusion: their interface, registry and main four.

Each expert extracts features from a segment, and turns them into class confidences or abstains.
`affectfusion.model.stacker` fuses those confidences.
"""

from affectfusion.core.branches import Branch
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.experts.registry import expert_class, expert_names, register, register_file

__all__ = [
    "Branch",
    "Expert",
    "Head",
    "TrainingSet",
    "expert_class",
    "expert_names",
    "register",
    "register_file",
]
