"""Add an expert of your own, and see what it brings.

python demos/own_expert.py CORPUS
"""

import sys
import tempfile
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import affectfusion
from affectfusion.experts import Expert, register


class HeadMotion(Expert):
    """How much the head turns, nods and tilts."""

    modality = "face"
    needs = ("pose",)

    def extract(self, segment, network):
        return segment.tracks["pose"].values.std(axis=0, keepdims=True)

    def estimator(self, seed):
        return make_pipeline(StandardScaler(), LogisticRegression())


register("head_motion", HeadMotion)
with tempfile.TemporaryDirectory() as folder:
    config = Path(folder, "config.toml")
    config.write_text('base = "default"\n[experts.head_motion]')
    metrics = affectfusion.evaluate(sys.argv[1], config=config)
for name, figures in {**metrics["experts"], "fused": metrics["fused"]}.items():
    print(f"{name}: UAR {figures['uar']:.2f}")
