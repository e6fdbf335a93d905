"""Formatting times and summaries as text, in the same way for every report."""

from collections.abc import Mapping


def format_clock(seconds: float) -> str:
    """Format a time as "1:05.3", or from an hour on, as "1:01:05.3"."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours, minutes = divmod(minutes, 60)
    leading = f"{hours}:{minutes:02}" if hours else f"{minutes}"
    return f"{leading}:{tenths / 10:04.1f}"


def summarise_shares(shares: Mapping[str, float]) -> str:
    """Summarise each label's share, from 0 to 1, in a phrase, which is empty if all are zero.

    A label with more than half gives "mostly fear". Otherwise the two largest are named, as in
    "mixed, 30% neutral and 25% fear".
    """
    present = (label for label, share in shares.items() if share)
    leading = sorted(present, key=lambda label: -shares[label])[:2]
    if not leading:
        return ""
    if shares[leading[0]] > 0.5:
        return f"mostly {leading[0]}"
    return "mixed, " + " and ".join(f"{shares[label]:.0%} {label}" for label in leading)
