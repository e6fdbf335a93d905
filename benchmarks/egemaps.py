"""Measure the usual voice baseline: openSMILE's eGeMAPS features with an SVM.

It is trained on the default model's speech, without augmentation, and given the same tests. Both
get the speech that our VAD finds. It needs `pip install opensmile`, which is for research only.
"""

import numpy as np
import opensmile
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from affectfusion.core.labels import DEFAULT_LABELS
from affectfusion.corpora import read_corpora
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.media.recording import Recording
from affectfusion.segments.segmenter import Segmenter
from benchmarks.common import CORPORA, print_table, uar

smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)


def speech_in(path):
    """Return the samples of each segment with speech that our VAD finds in a file."""
    segments = Segmenter([], prominent=True).run(Recording(path, picture=False))
    return [segment.speech for segment in segments if segment.has("speech")]


def features(speech):
    """Compute the eGeMAPS functionals of 16 kHz speech."""
    return np.nan_to_num(smile(speech, SAMPLE_RATE).ravel())


def clip_features(*names, split=None):
    """Yield each clip of the named corpora that has speech, with its features."""
    tables = {name: CORPORA / name / "labels.csv" for name in names}
    clips = read_corpora([t if t.exists() else f"{n}={t.parent}" for n, t in tables.items()])
    for clip in clips:
        wanted = (clip.columns.get("split") == "test") == (split == "test")
        if wanted and clip.label in DEFAULT_LABELS and (speech := speech_in(clip.path)):
            yield clip, features(np.concatenate(speech))


clips, table = zip(
    *clip_features("crema-d", "emodb", "javanese", "librispeech", "speechocean"), strict=True
)
baseline = GridSearchCV(
    make_pipeline(StandardScaler(), SVC(class_weight="balanced")),
    {"svc__C": [0.3, 1, 3, 10]},
    scoring="balanced_accuracy",
    cv=GroupKFold(3),
).fit(table, [clip.label for clip in clips], groups=[clip.identity for clip in clips])
rows = []
for name, split in (("ravdess", None), ("emovo", None), ("crema-d", "test")):
    tested, table = zip(*clip_features(name, split=split), strict=True)
    rows.append((f"{name}, UAR", uar([clip.label for clip in tested], baseline.predict(table))))
for name in ("common-voice", "ami"):
    parts = [speech for path in (CORPORA / name).rglob("*.opus") for speech in speech_in(path)]
    neutral = baseline.predict([*map(features, parts)]) == "neutral"
    rows.append((f"{name}, neutral", float(np.average(neutral, weights=[*map(len, parts)]))))
print_table([f"{len(clips)} training clips, {baseline.best_params_}", "eGeMAPS and SVM"], rows)
