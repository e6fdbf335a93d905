"""The interface, the four main experts, and the register that finds any expert by name."""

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
