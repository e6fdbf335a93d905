"""Learning a tree of mental-state cues from a user's labelled clips."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from affectfusion.core.errors import UsageError
from affectfusion.core.keys import key_of
from affectfusion.core.outputs import Output, require_suffix, text
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.settings import SettingsSource
from affectfusion.core.workers import Workers
from affectfusion.corpora import read_corpora
from affectfusion.corpora.clip import Clip
from affectfusion.descriptions.cues import FEATURES, CueTree, cue_features
from affectfusion.descriptions.events import find_events
from affectfusion.descriptions.movements import NEEDS, Movements
from affectfusion.scoring.settings import Settings
from affectfusion.segments.records import Segment
from affectfusion.training.data.cache import Cache, Measure

NO_CUE = "none"


def train_cues(
    table: Path,
    output: Path,
    *,
    settings: SettingsSource = None,
    overwrite: bool = False,
    jobs: int | None = 1,
    progress: Progress = unreported,
) -> list[dict[str, str]]:
    """Save the tree, and give the unreadable clips. Cues take priority in the order of their
    first rows, and the label "none" marks clips without one."""
    require_suffix(output, [".json"])
    stage_settings = Settings().override(settings)
    clips = read_corpora(table)
    inputs = key_of([(*clip.content, clip.label) for clip in clips])
    if changed := stage_settings.changed():
        inputs = key_of(inputs, changed)
    with Output(output, f"train-cues:{inputs}", overwrite, [table]).claimed() as claimed:
        cache = Cache(Workers(jobs), stage_settings, progress)
        tree, unreadable = _learned(clips, cache, stage_settings)
        claimed.write(text(tree.to_json()))
    return unreadable


def _learned(
    clips: list[Clip], cache: Cache, settings: Settings
) -> tuple[CueTree, list[dict[str, str]]]:
    measures = {"rows": Measure(partial(_rows, settings), NEEDS, "cue features", kept=False)}
    results = cache.measure(clips, measures)
    rows, cues, unreadable = [], [], []
    for clip, found in zip(clips, results, strict=True):
        if isinstance(found, dict):
            rows += found["rows"]
            cues += [clip.label] * len(found["rows"])
        else:
            unreadable.append({"file": str(clip.path), "error": str(found)})
    if len(set(cues)) < 2:
        raise UsageError("a tree needs faces under two labels or more.")
    features, labels = np.array(rows), np.array(cues)
    questions = []
    for cue in dict.fromkeys(cue for cue in cues if cue != NO_CUE):
        # Each question sees only what the earlier ones are not about.
        tree = DecisionTreeClassifier(
            max_depth=3, min_samples_leaf=2, class_weight="balanced", random_state=0
        ).fit(features, labels == cue)
        questions.append((cue, list(_yes_paths(tree, 0, []))))
        features, labels = features[labels != cue], labels[labels != cue]
    return CueTree(questions), unreadable


def _rows(settings: Settings, segments: list[Segment]) -> list[list[float]]:
    rows = []
    for segment in segments:
        if face := Movements.of(segment):
            speaking = segment.speaking
            events = find_events(face, settings.events, speaking=speaking)
            features = cue_features(
                face, events, segment.duration_s, settings.cues, speaking=speaking
            )
            rows.append([*features.values()])
    return rows


def _yes_paths(tree: Any, node: int, path: list[Any]) -> Iterator[list[Any]]:
    nodes = tree.tree_
    if nodes.children_left[node] < 0:
        if tree.classes_[nodes.value[node].argmax()]:
            yield path
        return
    name, value = FEATURES[nodes.feature[node]], round(float(nodes.threshold[node]), 4)
    yield from _yes_paths(tree, nodes.children_left[node], [*path, (name, "<=", value)])
    yield from _yes_paths(tree, nodes.children_right[node], [*path, (name, ">", value)])
