"""Face states in words (after Martis and Balasubramani), from action units."""

from collections.abc import Mapping

# For each part, the first state whose units reach the level on average; else the last word.
STATES: dict[str, tuple[list[tuple[str, tuple[str, ...], float]], str]] = {
    "mouth": ([("open", ("AU25",), 0.8)], "closed"),
    "lip_curve": ([("up", ("AU12",), 1.3), ("down", ("AU15",), 1.8)], "level"),
    "brows": ([("high", ("AU01", "AU02"), 1.8), ("low", ("AU04",), 1.8)], "neutral"),
    "eyes": (
        [("closed", ("AU43",), 3.5), ("wide", ("AU05",), 2.0), ("narrow", ("AU43",), 0.8)],
        "neutral",
    ),
    "forehead": ([("raised", ("AU01", "AU02"), 2.8), ("furrowed", ("AU04",), 2.8)], "smooth"),
}


def face_states(units: Mapping[str, float]) -> dict[str, str]:
    """Each part's state, from intensities named like "AU12_r"."""
    return {
        part: next(
            (
                state
                for state, names, level in rules
                if sum(units[f"{name}_r"] for name in names) >= level * len(names)
            ),
            otherwise,
        )
        for part, (rules, otherwise) in STATES.items()
    }
