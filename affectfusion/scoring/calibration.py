"""Calibration: make one person's profile from their neutral or labelled recordings."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.keys import hash_key
from affectfusion.core.settings import SettingsSource
from affectfusion.core.sheets import SHEET_SUFFIXES
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.loading import load_segments
from affectfusion.corpora.personal import read_examples
from affectfusion.model.folder import load_model
from affectfusion.model.lookup import model_folder
from affectfusion.model.model import Model
from affectfusion.personal.adaptation import AdaptedModel
from affectfusion.personal.profile import Profile, Sample
from affectfusion.scoring.settings import Settings
from affectfusion.segments.candidate import Candidate


def calibrate(
    paths: str | Path | Iterable[str | Path],
    *,
    model: str | Path | None = None,
    profile: str | Path | Profile | None = None,
    person: int | None = None,
    history: bool = False,
    settings: SettingsSource = None,
    output: str | Path | None = None,
    overwrite: bool = False,
) -> Profile:
    """Make a profile from recordings of one person being neutral, or tables of labelled clips.

    Parameters
    ----------
    paths
        Recordings, tables of labels or of corrections, or folders of these.
    model
        The model's folder; by default, the shipped model.
    profile
        An existing profile to add the examples to.
    person
        The face to take where several are in view, numbered from the left. For a table of
        corrections, it is the person's number in the results.
    history
        Whether scoring is to use the person's recent predictions as a prior for the next.
    settings
        A TOML file, or a mapping by section and key, whose values override the model's settings.
    output
        Where to save the profile, if anywhere.
    overwrite
        Whether `output` may replace an unrelated file.

    Returns
    -------
    Profile
        A new profile, to be given to `load`.

    Raises
    ------
    UsageError
        If there is no clip, the clips are of several people, or the model lacks one of the labels.
    MediaError
        If a recording is unreadable, or the person is neither seen nor heard in it.
    """
    loaded_model = load_model(model_folder(model))
    stage_settings = Settings.of_model(loaded_model).override_for_scoring(settings)
    initial = Profile.read(Path(profile)) if isinstance(profile, str | Path) else profile
    initial = initial.for_model(loaded_model) if initial else Profile()
    input_paths = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    clips = _keep_one_reviewed_person(read_examples(input_paths, loaded_model.labels), person)
    _check_clips(clips, loaded_model.labels)

    clip_keys = [(*clip.content_key, clip.label) for clip in clips]
    inputs_key = hash_key(loaded_model.identity, initial.identity, clip_keys, person, history)
    if changed := stage_settings.changed():
        inputs_key = hash_key(inputs_key, changed)
    result = replace(initial, history=history or initial.history, inputs=inputs_key)
    input_files = [*input_paths, *(clip.path for clip in clips)]
    with result.output(Path(output), overwrite, input_files).claim() if output else nullcontext():
        adapted_model = AdaptedModel(loaded_model, initial, stage_settings)
        only_tables = all(path.suffix.lower() in SHEET_SUFFIXES for path in input_paths)
        adds_to_profile = (
            only_tables and initial.samples and not initial.outdated_experts(loaded_model)
        )
        samples: list[Sample] = []
        for clip in clips:
            for sample in _load_samples(loaded_model, clip, person, stage_settings):
                # Only a clip that was labelled in `review` has a `location`. Such a clip, or one
                # that a table adds to an existing profile, is stored as a correction if the model
                # misclassifies it, and otherwise as an example.
                if clip.location or adds_to_profile:
                    sample = replace(sample, correction=adapted_model.misclassifies(sample))
                samples.append(sample)
        result = replace(
            result.with_samples(samples, stage_settings.profile_samples), inputs=inputs_key
        )
        if output:
            result.save(output, overwrite=overwrite)
    return result


def _check_clips(clips: list[Clip], labels: Collection[str]) -> None:
    """Refuse no clips at all, several speakers, or a label that the model lacks."""
    if not clips:
        raise UsageError("there is no recording to calibrate on.")
    if len({clip.speaker for clip in clips} - {""}) > 1:
        raise UsageError("the table names several speakers, and a profile is for one person.")
    if unknown := {clip.label for clip in clips} - set(labels):
        raise UsageError(f'the model has no label "{min(unknown)}". It has: {", ".join(labels)}.')


def _keep_one_reviewed_person(clips: list[Clip], person: int | None) -> list[Clip]:
    """Of the clips from `review`, which have a `location`, keep one person's for each recording.

    That is `person`, or without it the only one; several raise a `UsageError`. Other clips stay.
    """

    def name_of(clip: Clip) -> str:
        return clip.speaker or clip.columns["person"]

    names_by_path = defaultdict(set)
    for clip in clips:
        if clip.location and (not person or clip.columns["person"] == str(person)):
            names_by_path[clip.path].add(name_of(clip))
    for path, names in names_by_path.items():
        if len(names) > 1:
            raise UsageError(
                f"the table labels several people in {path}. Say whose profile this is with "
                "--person."
            )
    return [
        clip for clip in clips if not clip.location or name_of(clip) in names_by_path[clip.path]
    ]


def _load_samples(model: Model, clip: Clip, person: int | None, settings: Settings) -> list[Sample]:
    """Make a sample of each of the person's segments in a clip, except where all experts abstain.

    Getting no sample raises a `MediaError`, unless the clip is from `review`.
    """
    select_person = partial(_select_person, path=clip.path, person=person or clip.person)
    try:
        segments = load_segments(
            clip, {*model.needs(), "skin"}, settings, select_person=select_person
        )
    except MediaError as error:
        if clip.location:
            raise
        raise MediaError(f"{clip.path}: {error}") from error
    samples = [Sample.from_segment(model, segment, clip.label) for segment in segments]
    samples = [sample for sample in samples if sample.vectors]
    if not samples and not clip.location:
        raise MediaError(f"{clip.path}: the person is not heard in it, and no whole face is seen.")
    return samples


def _select_person(
    named_candidates: list[tuple[str, Candidate]], *, path: Path, person: int
) -> list[Candidate]:
    """Select the candidates of face number `person`. With 0, several faces raise a `UsageError`."""
    visible_people = {name for name, candidate in named_candidates if candidate.tracklet}
    if not visible_people:
        # A voice off screen is taken for the person's only in a recording without faces.
        return [candidate for _, candidate in named_candidates]
    if len(visible_people) > 1 and not person:
        raise UsageError(
            f"{path} shows several people. Say whose profile this is with --person; "
            "faces are numbered from the left."
        )
    return [candidate for name, candidate in named_candidates if name == str(person or 1)]
