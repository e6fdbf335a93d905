"""An expert of your own. `--expert demos/head_motion.py` offers it to any command."""

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from affectfusion.experts import Expert


class HeadMotion(Expert):
    """How much the head turns, nods and tilts."""

    modality = "face"
    needs = ("pose",)

    def extract(self, segment, network):
        return segment.tracks["pose"].values.std(axis=0, keepdims=True)

    def estimator(self, seed):
        return make_pipeline(StandardScaler(), LogisticRegression())
