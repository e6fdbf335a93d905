"""Distil a teacher into the face network, and rebuild all in weights/ that depends on it.

python -m tools.face_network CORPORA FER FAIRFACE_TRAIN FAIRFACE_TRAIN_CSV START_MODEL WORK_FOLDER

START_MODEL is a model whose face network has learned from FER+ alone: release 0.2.0's `weights`, or
one from the config `shipped-face`. This needs the `train` extra and `transformers`, and takes about
two hours on one core. Each stage is kept in WORK_FOLDER, so the same command resumes.
"""

import sys
from dataclasses import replace
from pathlib import Path

from affectfusion.core.shipped import PERCEPTION, WEIGHTS
from affectfusion.model.folder import load_model, model_output, save_model
from affectfusion.model.large import TEACHER_HEAD
from tools.face_network import teacher
from tools.face_network.branch import refit_face_branch
from tools.face_network.faces import load_faces
from tools.face_network.skin import train_skin_network
from tools.face_network.student import train_student

# How many of FairFace's faces the teacher labels.
LESSON_SIZE = 8000
UNTAUGHT_EPOCHS = 3
TAUGHT_EPOCHS = 7
SKIN_EPOCHS = 6


def main(corpora, fer, fairface, fairface_table, start_model, work):
    """Train a student without the teacher, label faces with both, and train one on those too."""
    work.mkdir(parents=True, exist_ok=True)
    start = load_model(start_model).networks["face"]
    faces = load_faces(fer, fairface, work)
    untaught = train_student(start, faces, fer, None, UNTAUGHT_EPOCHS, work / "untaught.onnx")
    head = teacher.fit_head(faces, work)
    lesson = teacher.label_faces(faces, head, untaught, LESSON_SIZE, work)
    taught = train_student(start, faces, fer, lesson, TAUGHT_EPOCHS, work / "taught.onnx")
    skin = train_skin_network(replace(start, graph=taught), lesson, SKIN_EPOCHS, work / "skin.pt")
    javanese = corpora / "javanese" / "labels.csv"
    model = refit_face_branch(taught, faces, lesson, fer, fairface_table, javanese)

    save_model(model, model_output(WEIGHTS, overwrite=True))
    (PERCEPTION / "action_units.onnx").write_bytes(skin)
    TEACHER_HEAD.write_bytes(teacher.export_head(head))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
