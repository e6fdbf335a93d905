"""Making a profile from a person's recordings."""

from collections.abc import Iterable
from pathlib import Path

from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.labels import canonical
from affectfusion.corpora import table
from affectfusion.corpora.clip import Clip
from affectfusion.media.paths import expand
from affectfusion.media.recording import Recording
from affectfusion.model.folder import load_model, model_folder
from affectfusion.model.model import Model
from affectfusion.personal.profile import Profile, Sample
from affectfusion.segments.records import Span
from affectfusion.segments.segmenter import Segmenter

_TABLES = (".csv", ".tsv", ".txt")


def calibrate(
    paths: str | Path | Iterable[str | Path],
    *,
    model: str | Path | None = None,
    profile: str | Path | Profile | None = None,
    person: int | None = None,
    history: bool = False,
) -> Profile:
    """A profile from recordings of one person being neutral, or tables of their labelled clips.

    `profile` is one to add to. `person` says whose face to take where several are in view.
    """
    loaded = load_model(model_folder(model))
    start = Profile.read(Path(profile)) if isinstance(profile, str | Path) else profile
    start = start.fitted_to(loaded) if start else Profile()
    clips: list[Clip] = []
    for path in expand(map(Path, [paths] if isinstance(paths, str | Path) else paths)):
        clips += table.read(path) if path.suffix.lower() in _TABLES else [Clip(path, "neutral")]
    if len({clip.speaker for clip in clips} - {""}) > 1:
        raise UsageError("the table names several speakers, and a profile is for one person.")
    for label in {canonical(clip.label) for clip in clips} - set(loaded.labels):
        raise UsageError(f'the model has no label "{label}". It has: {", ".join(loaded.labels)}.')
    samples = [sample for clip in clips for sample in _samples(loaded, clip, person)]
    if not samples:
        raise UsageError("there is no recording to calibrate on.")
    return Profile(start.learning(samples).samples, history or start.history)


def _samples(model: Model, clip: Clip, person: int | None) -> list[Sample]:
    source = Recording(clip.path, start_s=clip.start_s, end_s=clip.end_s)
    segmenter = Segmenter(model.needs(["face", "voice"]), spans=[Span(clip.start_s, clip.end_s)])
    samples, face_seen = [], False
    try:
        for segment in segmenter.run(source):
            if person is None and segment.has("box") and segment.company:
                raise UsageError(
                    f"{clip.path} shows several people. Say whose profile this is with --person; "
                    "faces are numbered from the left."
                )
            own = segment.has("box") and (person is None or segment.person == str(person))
            face_seen |= segment.has("box")
            # A voice off screen is the person's only in a recording without faces.
            if own or (segment.has("speech") and not face_seen):
                samples.append((own, Sample.of(model, segment, canonical(clip.label))))
    except MediaError as error:
        raise MediaError(f"{clip.path}: {error}") from error
    kept = [sample for own, sample in samples if own == face_seen and sample.vectors]
    if not kept:
        raise MediaError(f"{clip.path}: the person is not heard in it, and no whole face is seen.")
    return kept
