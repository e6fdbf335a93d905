"""Figures in words, the same on every page."""

from collections.abc import Mapping


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{tenths / 10:04.1f}"


def headline(shares: Mapping[str, float]) -> str:
    """Only what has more than half is what someone "mostly" shows."""
    leading = sorted((one for one in shares if shares[one]), key=lambda one: -shares[one])[:2]
    if not leading:
        return ""
    if shares[leading[0]] > 0.5:
        return f"mostly {leading[0]}"
    return "mixed, " + " and ".join(f"{shares[one]:.0%} {one}" for one in leading)
