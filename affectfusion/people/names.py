"""People's names in results: "1", "2", ... for faces, and "offscreen", "offscreen-2", ... for
speakers without a face."""

OFFSCREEN = "offscreen"


def parse_face_number(name: str | None) -> int | None:
    """Return the number of the face that a user's name for a person refers to, or None.

    A name with a leading zero, such as a participant's "02", is not a face's number.
    """
    return int(name) if name and name.isdecimal() and name[0] != "0" else None


def offscreen_name(number: int) -> str:
    """Name a speaker without a face. Such speakers are numbered from 1."""
    return OFFSCREEN if number == 1 else f"{OFFSCREEN}-{number}"


def person_display_name(name: str) -> str:
    """Spell a name out for readers, as "Person 1", "Voice 2" or "Channel 1".

    A name that the user chose is returned unchanged.
    """
    prefix, _, number = name.partition("-")
    if prefix == OFFSCREEN and (number.isdecimal() or name == OFFSCREEN):
        return f"Voice {number or 1}"
    if prefix == "channel" and number.isdecimal():
        return f"Channel {number}"
    return f"Person {name}" if name.isdecimal() else name


def person_sort_key(name: str | None) -> tuple[int, str]:
    """Return a key that sorts shorter names first: "2", "10", "offscreen"."""
    return len(name or ""), name or ""
