"""All the settings, with a section for each stage. docs/settings.md is generated from them.

Most sections are declared beside their stage. Those here and in `model.fitting_settings` belong to
stages that import this module, and so cannot be imported by it.
"""

from dataclasses import dataclass, field, replace
from typing import Self

from affectfusion.core.errors import ModelError, UsageError
from affectfusion.core.notices import notify
from affectfusion.core.settings import SettingsSource, StageSettings, setting
from affectfusion.descriptions.describer import DescriptionSettings
from affectfusion.model.fitting_settings import FittingSettings
from affectfusion.model.model import Model
from affectfusion.personal.personaliser import ProfileSettings
from affectfusion.segments.settings import EngineSettings


@dataclass(frozen=True)
class FrameRowSettings(StageSettings):
    """Rows for each frame, or for each step of a grid."""

    frame_reach_s: float = setting(0.5, low=0.01, high=60)
    """How long a frame stands for a face that is then lost, and how far a step without a frame
    looks for one; at least one and a half analysed frames. Raising it leaves fewer gaps."""


@dataclass(frozen=True)
class LiveUpdateSettings(StageSettings):
    """How often live input gives provisional rows."""

    update_interval_s: float = setting(0.2, low=0.02, high=10)
    """The time between provisional rows. Raising it saves time, and shows a change later."""
    voice_refresh_s: float = setting(0.6, low=0, high=10)
    """The time after which an open segment's voice is read again. Raising it saves time, and shows
    a change of voice later."""


@dataclass(frozen=True)
class LiveLabelSettings(StageSettings):
    """Whom the live window and the studio show, and how they steady the label. Saved rows are never
    smoothed."""

    smoothing_s: float = setting(0.4, low=0.001, high=60)
    """The time constant with which the shown probabilities follow the results. Raising it makes
    them steadier, and slower."""
    min_label_lead: float = setting(0.08, low=0, high=1)
    """The probability by which another label must lead to replace the shown one. Raising it changes
    the label less often."""
    min_label_hold_s: float = setting(0.8, low=0, high=60)
    """The least time for which a label is shown. Raising it changes the label less often."""
    min_shown_probability: float = setting(0.35, low=0, high=1)
    """The probability below which no label is shown. Raising it shows fewer labels."""
    shown_hysteresis: float = setting(0.05, low=0, high=1)
    """How far below that a label that is already showing may sink. Raising it keeps a label for
    longer."""
    max_absence_s: float = setting(2.0, low=0, high=600)
    """How long the shown person may be out of sight before the next face counts as a new visitor.
    Raising it waits longer for them."""
    takeover_ratio: float = setting(1.25, low=1, high=100)
    """How many times as high another face must be to be shown instead. Raising it changes the shown
    person less often."""


@dataclass(frozen=True)
class CueTreeSettings(StageSettings):
    """The decision trees that `train-cues` fits."""

    max_tree_depth: int = setting(3, low=1, high=12)
    """The most conditions on one path of a cue's tree. Raising it allows finer rules, which need
    more clips."""
    min_leaf_segments: int = setting(2, low=1, high=10_000)
    """The fewest segments in one leaf. Raising it gives fewer rules, each with more evidence."""


@dataclass(frozen=True)
class Settings(FittingSettings, ProfileSettings, DescriptionSettings, EngineSettings):
    """Every threshold, duration and prior that is a judgement and changes a result."""

    frame_rows: FrameRowSettings = field(default_factory=FrameRowSettings)
    live_updates: LiveUpdateSettings = field(default_factory=LiveUpdateSettings)
    live_label: LiveLabelSettings = field(default_factory=LiveLabelSettings)
    cue_tree: CueTreeSettings = field(default_factory=CueTreeSettings)

    @classmethod
    def of_model(cls, model: Model) -> Self:
        """Return the settings that a model was trained under, with defaults for any it lacks.

        Raises
        ------
        ModelError
            If the model has a key or a value that this release does not allow.
        """
        try:
            return cls().override(model.stage_settings)
        except UsageError as error:
            raise ModelError(
                f"{model.folder} is damaged, or needs a newer affectfusion. Its {error}"
            ) from error

    def override_for_scoring(self, source: SettingsSource) -> Self:
        """Override a finished model's settings, except those with which it was fitted.

        Another value for one of `FittingSettings` could change no result, and the sidecar would
        misreport it as used. So it is ignored, with a warning.
        """
        overridden, fitted = self.override(source), FittingSettings.from_superset(self)
        wanted = overridden.to_dict()
        for section, values in fitted.to_dict().items():
            for key, value in values.items():
                if wanted[section][key] != value:
                    notify(
                        f"[{section}] {key} = {wanted[section][key]:g} is ignored: it acts in "
                        f"training, and this model was fitted with {value:g}."
                    )
        return replace(overridden, **vars(fitted))
