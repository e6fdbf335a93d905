"""The interface that video and audio files, still pictures and in-memory arrays share."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.media.content import Content
from affectfusion.media.events import Frame
from affectfusion.media.faults import Fault
from affectfusion.media.resampling import Chunk


class Medium:
    """Something that holds video frames, audio or both. The defaults describe one with neither.

    Attributes
    ----------
    name
        What the results have in their `file` column.
    content
        The file that it is read from, if there is one.
    """

    name: str
    content: Content | None = None

    @property
    def path(self) -> Path:
        """The name as a path, for matching this recording in a sheet, such as `--segments`."""
        return Path(self.name)

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        """Yield the video frames in order of time.

        Parameters
        ----------
        start_s
            Frames before this time, in seconds, may be left out.
        faults
            What could not be read is appended to this list.
        fps
            How many frames per second will be analysed. The others may be left out.
        """
        return iter(())

    def read_sound(
        self, start_s: float, faults: list[Fault], audio_stream: int | None = None
    ) -> Iterator[Chunk]:
        """Yield the audio as (channels, samples) chunks at `SAMPLE_RATE`.

        Parameters
        ----------
        start_s
            Audio before this time, in seconds, may be left out.
        faults
            What could not be read is appended to this list.
        audio_stream
            A number from `audio_streams`, or None for the default stream.
        """
        return iter(())

    def audio_streams(self) -> dict[int, int]:
        """Return each audio stream's count of channels, by its number, with the default first.

        The numbers count from 1, as `--track` does.
        """
        return {}

    def header_duration_s(self) -> float:
        """Return the duration in seconds where it is known without decoding, and otherwise 0."""
        return 0.0
