"""Discrete face states in words, such as an open mouth or low brows, by thresholds on action units.

The parts and their states follow Martis and Balasubramani.
"""

from collections.abc import Mapping
from typing import NamedTuple


class StateRule(NamedTuple):
    """A part is in `state` if the mean intensity of `units` reaches `threshold`, from 0 to 5."""

    state: str
    units: tuple[str, ...]
    threshold: float


class PartStates(NamedTuple):
    """The states of one part of the face: the first of `rules` that is met, or else `default`."""

    rules: list[StateRule]
    default: str


FACE_STATES = {
    "mouth": PartStates([StateRule("open", ("AU25",), 0.8)], "closed"),
    "lip_curve": PartStates(
        [StateRule("up", ("AU12",), 1.3), StateRule("down", ("AU15",), 1.8)], "level"
    ),
    "brows": PartStates(
        [StateRule("high", ("AU01", "AU02"), 1.8), StateRule("low", ("AU04",), 1.8)], "neutral"
    ),
    "eyes": PartStates(
        [
            StateRule("closed", ("AU43",), 3.5),
            StateRule("wide", ("AU05",), 2.0),
            StateRule("narrow", ("AU43",), 0.8),
        ],
        "neutral",
    ),
    "forehead": PartStates(
        [StateRule("raised", ("AU01", "AU02"), 2.8), StateRule("furrowed", ("AU04",), 2.8)],
        "smooth",
    ),
}


def face_states(intensities: Mapping[str, float]) -> dict[str, str]:
    """Name each part's state in `FACE_STATES`, from intensities by column, like "AU12_r"."""
    return {part: _first_state(states, intensities) for part, states in FACE_STATES.items()}


def _first_state(states: PartStates, intensities: Mapping[str, float]) -> str:
    for rule in states.rules:
        if sum(intensities[f"{name}_r"] for name in rule.units) >= rule.threshold * len(rule.units):
            return rule.state
    return states.default
