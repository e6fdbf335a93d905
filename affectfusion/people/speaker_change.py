"""Speaker change detection (speaker segmentation) within a window of a few seconds.

`detect_speaker_changes` proposes changes from the segmentation network's local embeddings and from
the faces' lips. `split_at_changes` then cuts the window into turns. The Viterbi algorithm and
optimal partitioning are published methods; the costs and the thresholds are our own.

Positions are counted in *ticks*: VAD frames of 32 ms, from the window's start. A change of the
embeddings is *strong* or *weak*, which the settings call "plain" and "faint".
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, find_runs, l2_normalise
from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.active_speaker import ActiveSpeakerSettings, visible_lips
from affectfusion.people.embeddings import SpeakerEmbeddingSettings, SpeakerStats, voice_evidence
from affectfusion.people.feature_series import FeatureSeries
from affectfusion.people.lip_motion import LipMotionSettings, frame_step_s, lip_activity
from affectfusion.voice.vad import TICK_S, to_ticks

# The quantile of the speech's level that stands for loud speech.
_LOUD_QUANTILE = 0.9
# The multiple of a dip's level from which a tick counts as fully inside a word.
_IN_WORD_LEVEL_RATIO = 3


@dataclass(frozen=True)
class SpeakerChangeSettings(StageSettings):
    """Speaker change detection within a window. A plain change of voice always counts. A faint one
    counts only without faces, and if the speaker embeddings differ too. Times are rounded to frames
    of 32 ms."""

    min_turn_s: float = setting(0.25, low=0.064, high=5)
    """The least speech in a turn, and the shortest overlap. Raising it misses more short
    replies."""
    min_faint_turn_s: float = setting(0.9, low=0.064, high=5)
    """The least speech on each side of a faint change, below which noise would decide. Raising it
    finds fewer faint changes."""
    min_break_s: float = setting(0.1, low=0.032, high=5)
    """The shortest gap in speech that is a break. A change of voice needs less evidence at a break.
    Raising it finds fewer changes."""
    min_face_pause_s: float = setting(0.4, low=0.032, high=5)
    """The pause after which, while faces are in view, the speaker is chosen anew. Raising it gives
    longer turns."""
    change_penalty_frames: float = setting(0.4, low=0, high=100)
    """The penalty for each change point when the local embeddings are partitioned. One frame of
    speech adds at most 1 to a partition's score. Raising it considers fewer changes within unbroken
    speech."""
    plain_similarity: float = setting(0.84, low=-1, high=1)
    """The similarity of two long intervals' local embeddings below which the change is plain.
    Raising it finds more changes."""
    plain_break_bonus: float = setting(0.09, low=0, high=2)
    """What is added to that threshold at a break. Raising it finds more changes at breaks."""
    plain_chance_s: float = setting(0.075, low=0, high=2)
    """For each side of a change, this divided by the side's seconds of speech is subtracted from
    that threshold, since short intervals differ by chance. Raising it finds fewer short turns."""
    faint_similarity: float = setting(0.96, low=-1, high=1)
    """As `plain_similarity`, for a faint change. Raising it finds more changes."""
    faint_break_bonus: float = setting(0.04, low=0, high=2)
    """As `plain_break_bonus`, for a faint change. Raising it finds more changes at breaks."""
    faint_chance_s: float = setting(0.03, low=0, high=2)
    """As `plain_chance_s`, for a faint change. Raising it finds fewer short turns."""
    max_faint_voice_evidence: float = setting(0.12, low=-2, high=2)
    """A faint change is dropped if the evidence that its two sides are one voice is above this.
    Raising it finds more changes between like voices, and cuts more sentences of one speaker in
    two."""
    switch_cost_in_word_s: float = setting(1.0, low=0, high=60)
    """The cost of switching the speaker to another face in the middle of a word, in seconds of full
    lip activity. Raising it switches less often."""
    switch_cost_in_dip_s: float = setting(0.25, low=0, high=60)
    """The same in silence, or at a shot boundary with no dip in the sound nearby. Raising it
    switches less often."""
    switch_cost_at_cut_s: float = setting(0.05, low=0, high=60)
    """The same at a shot boundary with a dip nearby. Raising it lets more voices run on across
    cuts."""
    dip_level_share: float = setting(0.1, low=0.001, high=1)
    """The share of loud speech's level below which the sound dips. Raising it makes switches
    cheaper in more places."""
    dip_reach_s: float = setting(0.192, low=0.032, high=2)
    """How near to a shot boundary that dip must be. Raising it makes switches cheaper at more
    cuts."""


class ChangeThreshold(NamedTuple):
    """The cosine similarity below which two adjacent intervals have different speakers.

    For intervals with ``a`` and ``b`` seconds of speech, it is::

        similarity + (break_bonus if they meet at a break) - chance_s / a - chance_s / b

    The last two terms allow for short intervals differing by chance.
    """

    similarity: float
    break_bonus: float
    chance_s: float


class ChangeCause(Enum):
    """Why a speaker change is proposed.

    Attributes
    ----------
    STRONG_EMBEDDING_CHANGE
        The local embeddings change clearly.
    WEAK_EMBEDDING_CHANGE
        They change slightly, and no face is in view. `split_at_changes` must confirm it.
    LIPS_OR_PAUSE
        Another face's lips take over, or there is a pause while faces are in view.
    """

    STRONG_EMBEDDING_CHANGE = auto()
    WEAK_EMBEDDING_CHANGE = auto()
    LIPS_OR_PAUSE = auto()


def detect_speaker_changes(
    embeddings: Array,
    activity: Array,
    is_speech: Array,
    loudness: Array,
    shot_ticks: Sequence[int],
    settings: SpeakerChangeSettings,
) -> dict[int, ChangeCause]:
    """Find where the speaker may change within a window.

    Parameters
    ----------
    embeddings : (ticks, n) array
        The segmentation network's local speaker embeddings, of unit length.
    activity : (ticks, faces) array
        From `lip_activity_matrix`.
    is_speech, loudness : (ticks,) arrays
        Whether each tick is speech, and its RMS level.
    shot_ticks
        The shot boundaries. A change that is near one is moved to it.
    settings
        The thresholds and costs.

    Returns
    -------
    dict
        The tick of each change, with its cause.
    """
    face_count = activity.shape[1]
    breaks = _gap_midpoints(is_speech, to_ticks(settings.min_break_s))

    # 1. Find where another face's lips take over.
    lip_switches = []
    if face_count > 1:
        path = viterbi_speaker_path(activity, is_speech, loudness, shot_ticks, settings)
        lip_switches = (1 + np.flatnonzero(np.diff(path))).tolist()

    # 2. Find strong changes of the embeddings. The order of `proposals` is that of priority.
    strong = ChangeThreshold(
        settings.plain_similarity, settings.plain_break_bonus, settings.plain_chance_s
    )
    proposals = {
        ChangeCause.STRONG_EMBEDDING_CHANGE: detect_embedding_changes(
            embeddings, is_speech, [*shot_ticks, *breaks, *lip_switches], strong, settings
        )
    }

    # 3. With faces, add lip switches and pauses. Weak changes are added only without faces, since
    # shorter turns would lose more evidence from the lips than they gain.
    if face_count:
        pauses = _gap_midpoints(is_speech, to_ticks(settings.min_face_pause_s))
        proposals[ChangeCause.LIPS_OR_PAUSE] = [*lip_switches, *pauses]
    else:
        weak = ChangeThreshold(
            settings.faint_similarity, settings.faint_break_bonus, settings.faint_chance_s
        )
        proposals[ChangeCause.WEAK_EMBEDDING_CHANGE] = detect_embedding_changes(
            embeddings, is_speech, breaks, weak, settings
        )

    # 4. Snap each proposal to a near shot boundary, and accept it if no turn gets too short.
    speech_clock = _SpeechClock(is_speech)
    min_turn = to_ticks(settings.min_turn_s)
    changes: dict[int, ChangeCause] = {}
    for cause, ticks in proposals.items():
        is_weak = cause is ChangeCause.WEAK_EMBEDDING_CHANGE
        min_speech = to_ticks(settings.min_faint_turn_s) if is_weak else min_turn
        for tick in ticks:
            near_shots = [
                shot for shot in shot_ticks if speech_clock.between(shot, tick) < min_turn
            ]
            edge = near_shots[0] if near_shots else tick
            if speech_clock.is_apart(edge, (0, len(is_speech), *changes), min_speech):
                changes[edge] = cause
    return changes


def split_at_changes(
    changes: Mapping[int, ChangeCause],
    tick_count: int,
    embed: Callable[[int, int], SpeakerStats],
    settings: SpeakerChangeSettings,
    speaker_embedding: SpeakerEmbeddingSettings,
) -> list[tuple[int, int, SpeakerStats]]:
    """Split a window into turns, and drop weak changes that speaker embeddings do not confirm.

    Parameters
    ----------
    changes
        From `detect_speaker_changes`.
    tick_count
        The window's length.
    embed
        Gives the speaker embedding of the speech from a start tick to a stop tick.
    settings, speaker_embedding
        The settings of this stage, and of `voice_evidence`.

    Returns
    -------
    list
        Each turn's start tick, stop tick and speaker embedding, in order.
    """
    edges = sorted({0, *changes, tick_count})
    voices = [embed(start, stop) for start, stop in pairwise(edges)]
    # Remove the weak change whose two sides sound most alike, until none is alike enough.
    while True:
        evidence = {
            index: voice_evidence([voices[index - 1]], [voices[index]], speaker_embedding).item()
            for index, edge in enumerate(edges)
            if changes.get(edge) is ChangeCause.WEAK_EMBEDDING_CHANGE
        }
        if max(evidence.values(), default=-np.inf) <= settings.max_faint_voice_evidence:
            return list(zip(edges[:-1], edges[1:], voices, strict=True))
        most_alike = max(evidence, key=evidence.__getitem__)
        del edges[most_alike]
        voices[most_alike - 1] += voices.pop(most_alike)


def lip_activity_matrix(
    faces: Sequence[Mapping[str, FeatureSeries]],
    tick_times_s: Array,
    active_speaker: ActiveSpeakerSettings,
    lip_motion: LipMotionSettings,
) -> Array:
    """Interpolate each face's `lip_activity` from video frames to ticks.

    Parameters
    ----------
    faces
        Each face's feature series, by name.
    tick_times_s : (ticks,) array
        The time of each tick.
    active_speaker, lip_motion
        The settings of `visible_lips` and of `lip_activity`.

    Returns
    -------
    (ticks, faces) array
        From -1 for lips at rest to 1 for lips that talk, and 0 where they are not visible.
    """
    activity = np.zeros((len(tick_times_s), len(faces)))
    for column, features in enumerate(faces):
        if lips := visible_lips(features, active_speaker):
            mesh, step_s = lips.mesh, frame_step_s(lips.mesh)
            to_frame_middles_s = np.abs(tick_times_s[:, None] - step_s / 2 - mesh.times_s)
            visible = to_frame_middles_s.min(axis=1) <= step_s
            at_ticks = np.interp(tick_times_s, mesh.times_s, lip_activity(mesh, lip_motion))
            activity[:, column] = visible * at_ticks
    return activity


def viterbi_speaker_path(
    activity: Array,
    is_speech: Array,
    loudness: Array,
    shot_ticks: Sequence[int],
    settings: SpeakerChangeSettings,
) -> Array:
    """Find the likeliest speaking face at each tick, by the Viterbi algorithm.

    The path maximises its faces' lip activity during speech, less a cost for each switch::

        score[t, f] = reward[t, f] + max(score[t - 1, f], max(score[t - 1]) - switch_cost[t])

    A face that is out of view has a reward of 0, which beats the negative one of lips at rest, so a
    speaker keeps the turn during a cutaway to a listener.

    Parameters
    ----------
    activity, is_speech, loudness, shot_ticks, settings
        As for `detect_speaker_changes`.

    Returns
    -------
    (ticks,) array
        Column indices of `activity`.
    """
    rewards = activity * is_speech[:, None] * TICK_S
    switch_costs = _switch_costs(is_speech, loudness, shot_ticks, settings)
    faces = np.arange(rewards.shape[1])

    scores, backpointers = np.zeros(len(faces)), []
    for reward, switch_cost in zip(rewards, switch_costs, strict=True):
        switched_score = scores.max() - switch_cost
        backpointers.append(np.where(switched_score > scores, scores.argmax(), faces))
        scores = np.maximum(scores, switched_score) + reward

    path = [int(scores.argmax())]
    for previous_faces in reversed(backpointers[1:]):
        path.append(int(previous_faces[path[-1]]))
    return np.array(path[::-1])


def _switch_costs(
    is_speech: Array, loudness: Array, shot_ticks: Sequence[int], settings: SpeakerChangeSettings
) -> Array:
    """Return each tick's cost of switching faces: high in a word, low in silence or at a cut."""
    smoothed_level = np.convolve(loudness, np.ones(3) / 3, "same")[: len(is_speech)]
    dip_level = settings.dip_level_share * np.quantile(loudness[is_speech], _LOUD_QUANTILE)
    # This runs from 0 in silence to 1 inside a word.
    in_word = (
        np.minimum(smoothed_level / (dip_level + 1e-9), _IN_WORD_LEVEL_RATIO) / _IN_WORD_LEVEL_RATIO
    )
    word_cost, dip_cost = settings.switch_cost_in_word_s, settings.switch_cost_in_dip_s
    costs = dip_cost + (word_cost - dip_cost) * in_word
    reach = to_ticks(settings.dip_reach_s)
    for shot in shot_ticks:
        near_dip = in_word[max(shot - reach, 0) : shot + reach].min() < 1 / _IN_WORD_LEVEL_RATIO
        costs[shot] = settings.switch_cost_at_cut_s if near_dip else dip_cost
    return costs


def detect_embedding_changes(
    embeddings: Array,
    is_speech: Array,
    breaks: Sequence[int],
    threshold: ChangeThreshold,
    settings: SpeakerChangeSettings,
) -> list[int]:
    """Find where another voice begins, by over-segmenting and then merging similar neighbours.

    Parameters
    ----------
    embeddings, is_speech, settings
        As for `detect_speaker_changes`.
    breaks
        The ticks at which a change is likelier, such as gaps in speech and shot boundaries, in
        order of priority. They are tried first, and get the threshold's `break_bonus`.
    threshold
        How unlike two neighbours must be to stay apart.

    Returns
    -------
    list
        The ticks of the changes, in order.
    """
    speech_embeddings = embeddings * is_speech[:, None]
    cumulative = np.vstack([np.zeros(embeddings.shape[1]), speech_embeddings.cumsum(axis=0)])
    speech_clock = _SpeechClock(is_speech)
    min_turn = to_ticks(settings.min_turn_s)

    # 1. Cut at the breaks and at the change points, as long as no interval gets too short.
    change_points = _optimal_partition(
        cumulative, is_speech, min_turn, settings.change_penalty_frames
    )
    edges = [0, len(is_speech)]
    for edge in [*breaks, *change_points]:
        if speech_clock.is_apart(edge, edges, min_turn):
            edges.append(edge)
    edges.sort()

    # 2. Merge the neighbours that are furthest above their threshold, until all are below it.
    while len(edges) > 2:
        centroids = l2_normalise(np.diff(cumulative[edges], axis=0))
        similarities = (centroids[1:] * centroids[:-1]).sum(axis=1)
        chance = threshold.chance_s / (np.diff(speech_clock.elapsed[edges]) * TICK_S)
        limits = threshold.similarity + threshold.break_bonus * np.isin(edges[1:-1], breaks)
        margins = similarities - (limits - chance[1:] - chance[:-1])
        if margins.max() < 0:
            break
        del edges[1 + int(margins.argmax())]
    return edges[1:-1]


def _optimal_partition(
    cumulative: Array, is_speech: Array, min_length: int, penalty: float
) -> list[int]:
    """Find change points by dynamic programming (optimal partitioning; Jackson et al., 2005).

    The partition maximises the sum over its intervals of ``|sum of embeddings| - penalty``. That
    norm is greatest where an interval's embeddings all point one way. `cumulative` holds the sum
    of the speech's embeddings before each tick, and `min_length` counts ticks of speech.
    """
    speech_ticks = np.flatnonzero(is_speech)
    sums = np.vstack([cumulative[speech_ticks], cumulative[-1]])
    squared_norms = np.square(sums).sum(axis=1)
    # interval_norms[i, j] is |sums[i] - sums[j]|.
    squared_distances = squared_norms[:, None] + squared_norms - 2 * sums @ sums.T
    interval_norms = np.sqrt(np.maximum(squared_distances, 0))

    best_scores = np.full(len(sums), -np.inf)
    best_scores[0] = 0
    best_starts = np.zeros(len(sums), int)
    for stop in range(min_length, len(sums)):
        scores = (best_scores + interval_norms[stop])[: stop - min_length + 1] - penalty
        best_scores[stop], best_starts[stop] = scores.max(), scores.argmax()

    bounds = [len(speech_ticks)]
    while bounds[0] > 0:
        bounds.insert(0, int(best_starts[bounds[0]]))
    # A change lies midway between one interval's last tick of speech and the next one's first.
    return [int(speech_ticks[start - 1] + speech_ticks[start] + 1) // 2 for start in bounds[1:-1]]


def _gap_midpoints(is_speech: Array, min_ticks: int) -> list[int]:
    """Return the middle of each gap in the speech of at least `min_ticks`, longest gap first."""
    gaps = [
        range(start, stop) for start, stop in find_runs(~is_speech) if stop - start >= min_ticks
    ]
    return [(gap.start + gap.stop) // 2 for gap in sorted(gaps, key=len, reverse=True)]


class _SpeechClock:
    """Measures distances in ticks of speech, so that silence does not make a turn long enough."""

    def __init__(self, is_speech: Array) -> None:
        # The number of ticks of speech before each tick, and before the window's end.
        self.elapsed = np.append(0, is_speech.cumsum())

    def between(self, first: int, second: int) -> int:
        """Count the ticks of speech between two ticks, in either order."""
        return abs(self.elapsed[first] - self.elapsed[second])

    def is_apart(self, tick: int, others: Iterable[int], min_speech: int) -> bool:
        """Return whether `min_speech` ticks of speech separate `tick` from all `others`."""
        return all(self.between(tick, other) >= min_speech for other in others)
