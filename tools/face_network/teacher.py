"""The teacher: SigLIP 2 under a linear head, and the labels that it gives FairFace's faces."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax
from scipy.stats import zscore
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from affectfusion.estimators.export import export_graph
from affectfusion.estimators.logistic import OffsetLogistic
from affectfusion.face.alignment import COLOUR_CROP_SIZE
from affectfusion.face.geometry import mouth_opening
from affectfusion.face.regions import Region, crop_square
from affectfusion.media.pictures import read_picture
from affectfusion.model import siglip
from tools.face_network import prompts
from tools.face_network.faces import HAPPINESS, LABELS, NEUTRAL, UNLABELLED, Faces, embed_crops

# The teacher's head is fitted on this many of FER+'s faces of each class, or on all of a class.
_PROBE_FACES_PER_CLASS = 260
# The teacher's embeddings are saved in files of this many faces.
_SHARD_SIZE = 100
# What the similarity to a prompt is multiplied by to give a logit, about as in SigLIP's training.
_ZERO_SHOT_SCALE = 100
# A label's logits are the teacher's, plus this share of those of the student that had no teacher.
# The two make other mistakes. The sum is divided by the temperature.
_STUDENT_SHARE = 0.7
_TEMPERATURE = 1.4
# Both were fitted to classes of equal size, but most of FairFace's faces are calm.
_NEUTRAL_PRIOR = 1.0
# What is added to the logit of neutral for a face in mid-speech: one whose lips are parted by this
# many head sizes, and whose brows, eyes, nose and lip corners all stay under this z-score.
_TALKING_PRIOR = 2.0
_PARTED_LIPS = 0.06
_CALM_Z_SCORE = 0.8


class Lesson(NamedTuple):
    """FairFace's faces with what the teacher says of them. All of it is model-labelled.

    Attributes
    ----------
    faces
        Their `votes` are the soft labels.
    logits : (faces, 7) array
        The emotions' logits, less their mean, as z-scores.
    answers : (faces, 8) array
        For `prompts.ACTION_UNITS`, as z-scores.
    talking : (faces,) bool array
        Which are calm and in mid-speech.
    """

    faces: Faces
    logits: np.ndarray
    answers: np.ndarray
    talking: np.ndarray


def fit_head(faces, work):
    """Fit the teacher's head, and return it as a classifier of its 1536 features.

    Its logits are those of a linear probe on FER+, plus the zero-shot ones less their bias.
    """
    rng, classes = np.random.default_rng(0), np.nan_to_num(faces.votes).argmax(axis=1)
    usable = (faces.split == "train") & faces.aligned & (faces.votes.max(axis=1) >= 0.4)
    by_class = [np.flatnonzero(usable & (classes == index)) for index in range(len(LABELS))]
    rows = np.concatenate([rng.permutation(rows)[:_PROBE_FACES_PER_CLASS] for rows in by_class])
    embeddings, patches = np.hsplit(_embed(faces.take(rows), work), 2)

    scaler = StandardScaler().fit(patches)
    probe = LogisticRegression(C=0.002, class_weight="balanced", max_iter=200)
    probe.fit(scaler.transform(patches), classes[rows])
    emotions, _ = prompts.embed_prompts(work)
    zero_shot_weights = _ZERO_SHOT_SCALE * emotions.T
    probe_weights = probe.coef_.T / scaler.scale_[:, None]
    bias = probe.intercept_ - scaler.mean_ @ probe_weights
    bias -= embeddings.mean(axis=0) @ zero_shot_weights

    head = OffsetLogistic()
    head.layers_ = [np.vstack([zero_shot_weights, probe_weights, bias])]
    head.classes_, head.n_features_in_ = np.arange(len(LABELS)), 2 * siglip.WIDTH
    return head


def export_head(head):
    """Export what `fit_head` gave, for the large model."""
    return export_graph(head, 2 * siglip.WIDTH).content


def label_faces(faces, head, student, count, work):
    """Choose `count` of FairFace's faces and label them. `student` is one that had no teacher."""
    unlabelled = faces.take(faces.split == UNLABELLED)
    student_logits = _student_logits(student, faces, unlabelled)
    rows = _choose(unlabelled, softmax(student_logits, axis=1), count, work)
    chosen, features = unlabelled.take(rows), _embed(unlabelled.take(rows), work)

    _, units = prompts.embed_prompts(work)
    answers = zscore(features[:, : siglip.WIDTH] @ units.T)
    logits = np.log(head.predict_proba(features)) + _STUDENT_SHARE * student_logits[rows]
    talking = (mouth_opening(chosen.mesh) > _PARTED_LIPS) & (
        without_chin(answers) < _CALM_Z_SCORE
    ).all(axis=1)
    talking &= logits.argmax(axis=1) != HAPPINESS
    logits[:, NEUTRAL] += _NEUTRAL_PRIOR + _TALKING_PRIOR * talking
    labels = softmax(logits / _TEMPERATURE, axis=1)
    print(f"{talking.sum()} faces in mid-speech; classes {np.bincount(labels.argmax(axis=1))}")
    no_contempt = np.zeros(len(labels))
    chosen = chosen._replace(votes=np.column_stack([labels, no_contempt]).astype(np.float32))
    return Lesson(chosen, zscore(logits - logits.mean(axis=1, keepdims=True)), answers, talking)


def without_chin(answers):
    """Drop the last of the answers, about the chin, which speech moves and which is least sure."""
    return answers[:, :-1]


def _student_logits(student, faces, unlabelled):
    """Classify the unlabelled faces by a head that is fitted on a quarter of FER+."""
    classes = np.nan_to_num(faces.votes).argmax(axis=1)
    rows = np.flatnonzero((faces.split == "train") & (classes < len(LABELS)))[::4]
    head = make_pipeline(StandardScaler(), LogisticRegression(C=1e-4, class_weight="balanced"))
    head.fit(embed_crops(student, faces.crop[rows]), classes[rows])
    return log_softmax(head.decision_function(embed_crops(student, unlabelled.crop)), axis=1)


def _choose(faces, probabilities, count, work):
    """Choose the rows worth the teacher's time, after those that it has seen already.

    Four in five of FairFace's faces are neutral or happy. So each round takes the likeliest face
    of each rare class, two at random, and one with parted lips and no smile. The blurriest quarter
    is left out.
    """
    middles = faces.crop[:, 16:84, 24:72].astype(np.float32)
    sharpness = np.abs(np.diff(middles, 2, axis=1)).mean((1, 2)) / (middles.std((1, 2)) + 2)
    sharp = np.flatnonzero(sharpness > np.quantile(sharpness, 0.25))
    parted = (mouth_opening(faces.mesh) > _PARTED_LIPS) & (probabilities[:, HAPPINESS] < 0.5)
    rng = np.random.default_rng(0)
    queues = [sharp[np.argsort(-column[sharp])] for column in probabilities.T[HAPPINESS + 1 :]]
    queues += [rng.permutation(rows) for rows in (sharp, sharp, sharp[parted[sharp]])]
    seen = np.flatnonzero(np.isin(faces.path, list(_saved_embeddings(work))))
    return list(dict.fromkeys(chain(seen, *zip(*queues, strict=False))))[:count]


def _embed(faces, work):
    """Return the teacher's (faces, 1536) features, computing and saving those that are new."""
    saved = _saved_embeddings(work)
    missing = faces.take(~np.isin(faces.path, list(saved)))
    for start in range(0, len(missing.path), _SHARD_SIZE):
        shard = missing.take(slice(start, start + _SHARD_SIZE))
        embed = partial(_embed_picture, _encoder())
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            features = list(threads.map(embed, shard.path, shard.region))
        np.savez(work / f"teacher-{len(saved):06}.npz", path=shard.path, features=features)
        saved.update(zip(shard.path, features, strict=True))
        print(f"The teacher has seen {len(saved)} faces.", flush=True)
    return np.array([saved[path] for path in faces.path])


def _embed_picture(encoder, path, region):
    crop = crop_square(read_picture(Path(path)), Region(*region.tolist()), COLOUR_CROP_SIZE)
    return encoder(crop[None])[0]


def _saved_embeddings(work):
    embeddings = {}
    for shard in map(np.load, sorted(work.glob("teacher-*.npz"))):
        embeddings.update(zip(shard["path"], shard["features"], strict=True))
    return embeddings


@cache
def _encoder():
    return siglip.convert_encoder(siglip.download_weights())
