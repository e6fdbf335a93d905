"""What results call people: faces by number, and voices without a face `offscreen`."""

OFFSCREEN = "offscreen"


def face_number(name: str | None) -> int | None:
    """The face that a user's name means. One such as a participant's 02 is only a name."""
    return int(name) if name and name.isdecimal() and name[0] != "0" else None


def voice_name(number: int) -> str:
    """For those who are only heard, counted from 1."""
    return OFFSCREEN if number == 1 else f"{OFFSCREEN}-{number}"


def in_words(name: str) -> str:
    kind, _, number = name.partition("-")
    if kind in (OFFSCREEN, "channel") and (number.isdecimal() or name == OFFSCREEN):
        return f"{'Voice' if kind == OFFSCREEN else 'Channel'} {number or 1}"
    return f"Person {name}" if name.isdecimal() else name


def name_order(name: str | None) -> tuple[int, str]:
    """A key by which 2 comes before 10, and faces before "offscreen"."""
    return len(name or ""), name or ""
