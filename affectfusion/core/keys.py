"""Cache keys, by which earlier results are found again."""

import hashlib


def hash_key(*parts: object) -> str:
    """Hash values into 32 hexadecimal digits. Each must have a complete and stable `repr`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
