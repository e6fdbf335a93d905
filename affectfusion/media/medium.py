"""What a file, a picture and arrays have in common."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.media.content import Content
from affectfusion.media.events import Frame
from affectfusion.media.faults import Fault
from affectfusion.media.resampling import Chunk


class Medium:
    """Holds pictures, sound, or both. `name` is what results call it, and `content` the file that
    it is read from, if there is one.

    A reader may skip what comes before `start_s`, and frames that would not be analysed at `fps`.
    What keeps it from reading everything, it adds to `faults`.
    """

    name: str
    content: Content | None = None

    @property
    def path(self) -> Path:
        """By this, side files such as a table of intervals find it."""
        return Path(self.name)

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        return iter(())

    def read_sound(
        self, start_s: float, faults: list[Fault], track: int | None = None
    ) -> Iterator[Chunk]:
        """The sound, at `SAMPLE_RATE`."""
        return iter(())

    def tracks(self) -> dict[int, int]:
        """The sound tracks' numbers, with their counts of channels. The usual one is first."""
        return {}

    def stated_duration_s(self) -> float:
        """The length, where that is known without reading it all; else 0."""
        return 0.0
