"""Naming work already done, so that it is found again."""

import hashlib


def key_of(*parts: object) -> str:
    """A short name for values whose `repr` says all about them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
