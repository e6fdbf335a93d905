"""Learning the decision tree of mental-state cues from a user's labelled clips.

A cue is a state such as agreeing or thinking, which `descriptions.cues` infers from face movements.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.core.keys import hash_key
from affectfusion.core.outputs import Output, require_suffix, text_writer
from affectfusion.core.progress import Progress, no_progress
from affectfusion.core.settings import SettingsSource
from affectfusion.core.workers import Workers
from affectfusion.corpora import read_corpora
from affectfusion.corpora.clip import Clip
from affectfusion.descriptions.cues import CUE_FEATURES, CueTree, cue_features
from affectfusion.descriptions.events import find_events
from affectfusion.descriptions.movements import NEEDS, FaceMovements
from affectfusion.scoring.settings import CueTreeSettings, Settings
from affectfusion.segments.segment import Segment
from affectfusion.training.data.cache import Cache, Measure

# The label of a clip that shows no cue.
NO_CUE = "none"
# The decimals of a stored threshold.
_THRESHOLD_DECIMALS = 4


def train_cues(
    table: Path,
    output: Path,
    *,
    settings: SettingsSource = None,
    overwrite: bool = False,
    jobs: int | None = 1,
    progress: Progress = no_progress,
) -> list[dict[str, str]]:
    """Fit a small decision tree for each cue, and save them as one `CueTree`.

    Parameters
    ----------
    table
        The clips, each labelled with a cue or with "none". Cues take priority in the order of their
        first rows.
    output
        The JSON file to write.
    settings
        A TOML file, or a mapping by section and key, whose values override the defaults.
    overwrite
        Whether to replace a file that was not made from the same clips and settings.
    jobs
        The number of worker processes, or None for one on each core.
    progress
        Is called as clips are read.

    Returns
    -------
    list of dict
        The `file` and `error` of each clip that could not be read.

    Raises
    ------
    UsageError
        If fewer than two labels have a clip with a face.
    """
    require_suffix(output, [".json"])
    stage_settings = Settings().override(settings)
    clips = read_corpora(table)
    inputs = hash_key([(*clip.content_key, clip.label) for clip in clips])
    if changed := stage_settings.changed():
        inputs = hash_key(inputs, changed)
    with Output(output, f"train-cues:{inputs}", overwrite, [table]).claim() as claimed:
        cache = Cache(Workers(jobs), stage_settings, progress)
        rows, cues, unreadable = _extract_cue_features(clips, cache, stage_settings)
        claimed.write(text_writer(_fit_cue_tree(rows, cues, stage_settings.cue_tree).to_json()))
    return unreadable


def _extract_cue_features(
    clips: list[Clip], cache: Cache, settings: Settings
) -> tuple[list[list[float]], list[str], list[dict[str, str]]]:
    """Return the features and the cue of each segment with a face, and the unreadable clips."""
    measure = Measure(partial(_feature_rows, settings), NEEDS, "cue features", persistent=False)
    rows, cues, unreadable = [], [], []
    for clip, result in zip(clips, cache.measure(clips, {"rows": measure}), strict=True):
        if isinstance(result, AffectFusionError):
            unreadable.append({"file": str(clip.path), "error": str(result)})
        else:
            rows += result["rows"]
            cues += [clip.label] * len(result["rows"])
    return rows, cues, unreadable


def _fit_cue_tree(rows: list[list[float]], cues: list[str], settings: CueTreeSettings) -> CueTree:
    """Fit a decision list: for each cue in turn, a binary tree against later cues and "none"."""
    if len(set(cues)) < 2:
        raise UsageError("a tree needs faces under two labels or more.")
    features, labels = np.array(rows), np.array(cues)
    questions = []
    for cue in dict.fromkeys(cue for cue in cues if cue != NO_CUE):
        tree = DecisionTreeClassifier(
            max_depth=settings.max_tree_depth,
            min_samples_leaf=settings.min_leaf_segments,
            class_weight="balanced",
            random_state=0,
        ).fit(features, labels == cue)
        questions.append((cue, list(_positive_paths(tree, 0, []))))
        features, labels = features[labels != cue], labels[labels != cue]
    return CueTree(questions)


def _feature_rows(settings: Settings, segments: list[Segment]) -> list[list[float]]:
    """Compute the `CUE_FEATURES` of each segment that has a face."""
    rows = []
    for segment in segments:
        if face := FaceMovements.from_segment(segment):
            speaking = segment.speaking
            events = find_events(face, settings.events, speaking=speaking)
            features = cue_features(
                face, events, segment.duration_s, settings.cues, speaking=speaking
            )
            rows.append([*features.values()])
    return rows


def _positive_paths(tree: Any, node: int, path: list[Any]) -> Iterator[list[Any]]:
    """Yield the (feature, operator, threshold) conditions of each path to a positive leaf."""
    nodes = tree.tree_
    is_leaf = nodes.children_left[node] < 0
    if is_leaf:
        if tree.classes_[nodes.value[node].argmax()]:
            yield path
        return
    name = CUE_FEATURES[nodes.feature[node]]
    threshold = round(float(nodes.threshold[node]), _THRESHOLD_DECIMALS)
    yield from _positive_paths(tree, nodes.children_left[node], [*path, (name, "<=", threshold)])
    yield from _positive_paths(tree, nodes.children_right[node], [*path, (name, ">", threshold)])
