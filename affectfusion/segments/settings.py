"""The settings of the whole engine, from frames and sound to segments."""

from dataclasses import dataclass, field

from affectfusion.people.assignment import IdentitySettings
from affectfusion.people.lip_motion import LipMotionSettings
from affectfusion.people.overlap import OverlapSettings
from affectfusion.people.speaker_change import SpeakerChangeSettings
from affectfusion.people.tracker import FacePipelineSettings
from affectfusion.segments.attribution import AttributionSettings
from affectfusion.segments.expression_changes import ExpressionChangeSettings
from affectfusion.segments.window_boundaries import SegmentationSettings
from affectfusion.voice.vad import VadSettings


@dataclass(frozen=True)
class EngineSettings(IdentitySettings, FacePipelineSettings):
    """The settings of every stage that decides what the experts get, in training and in scoring."""

    lip_motion: LipMotionSettings = field(default_factory=LipMotionSettings)
    vad: VadSettings = field(default_factory=VadSettings)
    speaker_change: SpeakerChangeSettings = field(default_factory=SpeakerChangeSettings)
    overlap: OverlapSettings = field(default_factory=OverlapSettings)
    segmentation: SegmentationSettings = field(default_factory=SegmentationSettings)
    expression_change: ExpressionChangeSettings = field(default_factory=ExpressionChangeSettings)
    attribution: AttributionSettings = field(default_factory=AttributionSettings)
