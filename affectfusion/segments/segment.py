"""`Segment`: a few seconds of one person's face and speech, which is an expert's input."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.occlusion import OcclusionSettings
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.people.feature_series import FeatureSeries
from affectfusion.people.lip_motion import LipMotionSettings, lips_move


@dataclass(frozen=True)
class Segment:
    """A few seconds of one person's face and speech: everything that an expert may read.

    Attributes
    ----------
    start_s, end_s
        Seconds from the start of the recording.
    tracks
        The face's feature series, by their names in `FACE_EXTRACTORS`. A series is present only if
        it was requested and could be measured in at least one frame.
    speech : (samples,) array or None
        Mono audio at `SAMPLE_RATE`, from just before the person's first word to the end of their
        last. If a change of expression splits a segment, each part has all of the speech.
    speech_start_s
        The time of the first sample of `speech`.
    metadata
        What the user stated about the recording, by column name.
    occlusion, lip_motion
        The engine's settings that `uncovered` and `speaking` apply.
    """

    start_s: float
    end_s: float
    tracks: Mapping[str, FeatureSeries] = field(default_factory=dict)
    speech: Array | None = None
    speech_start_s: float = 0.0
    metadata: Mapping[str, str] = field(default_factory=dict)
    occlusion: OcclusionSettings = field(default_factory=OcclusionSettings)
    lip_motion: LipMotionSettings = field(default_factory=LipMotionSettings)

    @property
    def duration_s(self) -> float:
        """The segment's length in seconds."""
        return self.end_s - self.start_s

    @property
    def speech_s(self) -> float:
        """The seconds of `speech` that lie between the segment's start and end."""
        length_s = 0 if self.speech is None else len(self.speech) / SAMPLE_RATE
        speech_end_s = self.speech_start_s + length_s
        return max(min(speech_end_s, self.end_s) - max(self.speech_start_s, self.start_s), 0.0)

    @property
    def speaking(self) -> bool:
        """Whether the segment has speech or, as in a silent video, the lips move as in speech."""
        if self.has("speech"):
            return True
        return self.has("mesh") and lips_move(self.tracks["mesh"], self.lip_motion)

    def has(self, need: str) -> bool:
        """Tell whether the segment has the feature series of this name, or for "speech", audio."""
        return self.speech is not None if need == "speech" else need in self.tracks

    def between(self, start_s: float, end_s: float) -> "Segment":
        """Return a copy with these times and only the frames in [start_s, end_s).

        The speech is left whole.
        """
        tracks = self._select_frames(lambda times_s: (times_s >= start_s) & (times_s < end_s))
        return replace(self, start_s=start_s, end_s=end_s, tracks=tracks)

    def uncovered(self, *, both_sides: bool = False) -> "Segment":
        """Drop the frames in which the face is occluded, in full profile, or too small to classify.

        Parameters
        ----------
        both_sides
            Whether the whole face must be unoccluded. Otherwise its left or its right half will do,
            from which an expression is read about as well.

        Returns
        -------
        Segment
            It has no feature series at all if the share of readable frames is below
            `occlusion.min_unoccluded_share`, because in those few an occlusion was probably missed.
        """
        if "hidden" not in self.tracks:
            return self
        # The series "hidden" is (frames, part, side): whether that side's eye or mouth is occluded.
        frame_times_s, occluded = self.tracks["hidden"]
        clear_sides = occluded.sum(axis=1) == 0
        readable = clear_sides.all(axis=1) if both_sides else clear_sides.any(axis=1)
        face_heights_px = self.tracks["box"].values[:, 3]  # A box is (left, top, width, height).
        readable &= face_heights_px >= self.occlusion.min_face_height_px
        if readable.all():
            return self
        if readable.mean() < self.occlusion.min_unoccluded_share:
            return replace(self, tracks={})
        readable_times_s = frame_times_s[readable]
        tracks = self._select_frames(lambda times_s: np.isin(times_s, readable_times_s))
        return replace(self, tracks=tracks)

    def _select_frames(self, mask_of: Callable[[Array], Array]) -> dict[str, FeatureSeries]:
        """Filter each series by a mask of its times, and drop the series that become empty."""
        tracks = {}
        for name, (times_s, values) in self.tracks.items():
            mask = mask_of(times_s)
            if mask.any():
                tracks[name] = FeatureSeries(times_s[mask], values[mask])
        return tracks
