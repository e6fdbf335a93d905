"""The student: an earlier face network, trained further on FER+ and on the teacher's lesson."""

import numpy as np

from affectfusion.core.graphs import Graph
from affectfusion.corpora import read_corpora
from affectfusion.training.config import Finetune
from affectfusion.training.networks.export import export
from affectfusion.training.networks.face import FaceNetwork
from affectfusion.training.networks.loop import finetune
from tools.face_network.faces import CLASSES
from tools.face_network.talking import give_talking_mouths
from tools.face_network.teacher import without_chin

# The network has an output layer for each source of labels.
_SOURCES = _FERPLUS, _FER2013, _TEACHER, _TALKING = range(4)
# How often each of the lesson's faces is drawn, for each time that one of FER+'s is.
_LESSON_REPEATS = 2


def train_student(start, faces, fer, lesson, epochs, path):
    """Train a student and write it to `path`, unless it is there. An interrupted run resumes.

    Parameters
    ----------
    start
        The `Network` to begin from.
    faces, fer
        All faces, and FER+'s folder, which has FER2013's labels too.
    lesson
        The teacher's `Lesson`, or None.

    Returns
    -------
    Graph
    """
    if path.exists():
        return Graph(path, keeps_buffers=True)
    labelled = faces.take(faces.split == "train")
    fer2013 = {str(clip.path): clip.label for clip in read_corpora(f"fer2013={fer}")}
    targets = _targets(_FERPLUS, labelled.votes)
    targets[:, _FER2013] = [np.equal(CLASSES, fer2013[path]) for path in labelled.path]
    crops, scores = labelled.crop, None
    if lesson:
        talkers = lesson.faces.take(lesson.talking)
        talking = give_talking_mouths(labelled, talkers, np.random.default_rng(0))
        repeated = np.tile(np.arange(len(lesson.logits)), _LESSON_REPEATS)
        taught = lesson.faces.take(repeated)
        crops = np.concatenate([crops, talking.crop, taught.crop])
        # A face of FER+ has two labels, so the teacher's one counts double.
        targets = np.concatenate(
            [targets, _targets(_TALKING, talking.votes), _targets(_TEACHER, 2 * taught.votes)]
        )
        taught_scores = np.hstack([lesson.logits, without_chin(lesson.answers)])[repeated]
        scores = np.full((len(crops), taught_scores.shape[1]), np.nan, np.float32)
        scores[-len(repeated) :] = taught_scores

    network = FaceNetwork(start.backbone)
    network.load_graph(start.graph)
    finetune(
        network,
        list(crops[:, None]),
        targets,
        Finetune(epochs=epochs, learning_rate=4e-4, batch_size=48),
        seed=0,
        checkpoint=path.with_suffix(".pt"),
        report=_report,
        scores=scores,
    )
    path.write_bytes(export(network))
    return Graph(path, keeps_buffers=True)


def _targets(source, votes):
    """Make (faces, sources, classes) targets that have only this source's labels."""
    targets = np.zeros((len(votes), len(_SOURCES), len(CLASSES)), np.float32)
    targets[:, source] = votes
    return targets


def _report(done, total):
    if done % 300 == 0:
        print(f"The student has made {done} of {total} steps.", flush=True)
