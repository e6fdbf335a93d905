"""Making a profile from a person's recordings."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.keys import key_of
from affectfusion.core.sheets import SHEETS
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.personal import read_examples
from affectfusion.corpora.places import segments_at
from affectfusion.media.recording import Recording
from affectfusion.model.folder import load_model, model_folder
from affectfusion.model.model import Model
from affectfusion.personal.fit import Fit
from affectfusion.personal.profile import Profile, Sample
from affectfusion.segments.records import Span
from affectfusion.segments.segmenter import Segmenter


def calibrate(
    paths: str | Path | Iterable[str | Path],
    *,
    model: str | Path | None = None,
    profile: str | Path | Profile | None = None,
    person: int | None = None,
    history: bool = False,
    output: str | Path | None = None,
    overwrite: bool = False,
) -> Profile:
    """A profile from recordings of one person being neutral, or tables of their labelled clips.

    `profile` is one to add to. `person` says whose face to take where several are in view.
    With `output`, it is also saved.
    """
    loaded = load_model(model_folder(model))
    start = Profile.read(Path(profile)) if isinstance(profile, str | Path) else profile
    start = start.fitted_to(loaded) if start else Profile()
    given = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    clips = _theirs(read_examples(given, loaded.labels), person)
    _check(clips, loaded.labels)
    taught = [(*clip.content, clip.label) for clip in clips]
    inputs = key_of(loaded.identity, start.identity, taught, person, history)
    made = replace(start, history=history or start.history, inputs=inputs)
    files = [*given, *(clip.path for clip in clips)]
    with made.output(Path(output), overwrite, files).claimed() if output else nullcontext():
        tables = all(path.suffix.lower() in SHEETS for path in given)
        fit, adding = (
            Fit(loaded, start),
            tables and bool(start.samples) and not start.outdated(loaded),
        )
        samples = [one for clip in clips for one in _lessons(fit, clip, person, adding=adding)]
        made = replace(made.learning(samples), inputs=inputs)
        if output:
            made.save(output, overwrite=overwrite)
    return made


def _check(clips: list[Clip], labels: Collection[str]) -> None:
    if not clips:
        raise UsageError("there is no recording to calibrate on.")
    if len({clip.speaker for clip in clips} - {""}) > 1:
        raise UsageError("the table names several speakers, and a profile is for one person.")
    for label in {clip.label for clip in clips} - set(labels):
        raise UsageError(f'the model has no label "{label}". It has: {", ".join(labels)}.')


def _theirs(clips: list[Clip], person: int | None) -> list[Clip]:
    """Of the rows from `review`, those of one person in each recording."""
    people = defaultdict(set)
    for clip in (clip for clip in clips if clip.place):
        if not person or clip.columns["person"] == str(person):
            people[clip.path].add(clip.speaker or clip.columns["person"])
    for path in (path for path, own in people.items() if len(own) > 1):
        raise UsageError(
            f"the table labels several people in {path}. Say whose profile this is with --person."
        )
    return [
        clip
        for clip in clips
        if not clip.place or (clip.speaker or clip.columns["person"]) in people[clip.path]
    ]


def _lessons(fit: Fit, clip: Clip, person: int | None, *, adding: bool) -> list[Sample]:
    """A misreading is a correction, where `review` labelled it or a table adds it to a profile."""
    samples = _samples(fit.model, clip, person)
    if not (clip.place or adding):
        return samples
    return [replace(one, correction=fit.misreads(one)) for one in samples]


def _samples(model: Model, clip: Clip, person: int | None) -> list[Sample]:
    if clip.place:
        segments = segments_at(clip, clip.place, model.needs(["face", "voice"]))
        samples = (Sample.of(model, segment, clip.label) for segment in segments)
        return [one for one in samples if one.vectors]
    source = Recording(clip.path, start_s=clip.start_s, end_s=clip.end_s)
    segmenter = Segmenter(model.needs(["face", "voice"]), spans=[Span(clip.start_s, clip.end_s)])
    try:
        named = segmenter.with_hindsight(source)
    except MediaError as error:
        raise MediaError(f"{clip.path}: {error}") from error
    faces = {name for name, segment in named if segment.tracklet}
    if len(faces) > 1 and not (person or clip.person):
        raise UsageError(
            f"{clip.path} shows several people. Say whose profile this is with --person; "
            "faces are numbered from the left."
        )
    # A voice off screen is the person's only in a recording without faces.
    owner = str(person or clip.person or 1)
    theirs = (segment for name, segment in named if not faces or name == owner)
    samples = (Sample.of(model, segment, clip.label) for segment in theirs)
    kept = [one for one in samples if one.vectors]
    if not kept:
        raise MediaError(f"{clip.path}: the person is not heard in it, and no whole face is seen.")
    return kept
