"""Build the scikit-learn classifiers that a config can name."""

from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from affectfusion.estimators.dropout import DropoutMLP
from affectfusion.estimators.logistic import OffsetLogistic


def make_classifier(kind: str, c: float, seed: int) -> Any:
    """Make an unfitted classifier that gives probabilities.

    Parameters
    ----------
    kind
        "logistic", "svm" (with an RBF kernel and Platt scaling), "dropout_mlp" or "mlp". Any other
        name gives a random forest.
    c
        The inverse strength of the regularisation. "dropout_mlp" and the forest ignore it.
    seed
        The classifier's `random_state`. "logistic" has none.
    """
    if kind == "logistic":
        return OffsetLogistic(C=c, max_iter=100)
    if kind == "svm":
        return CalibratedClassifierCV(SVC(C=c, random_state=seed), cv=2, ensemble=False)
    if kind == "dropout_mlp":
        return DropoutMLP(random_state=seed)
    if kind == "mlp":
        return MLPClassifier((128,), alpha=1 / c, max_iter=60, random_state=seed)
    return RandomForestClassifier(200, min_samples_leaf=3, random_state=seed)


def make_scaled_classifier(kind: str, c: float, seed: int) -> Pipeline:
    """Make a pipeline of mean imputation, standardisation and a classifier.

    Parameters
    ----------
    kind, c, seed
        As for `make_classifier`.
    """
    imputer = SimpleImputer(keep_empty_features=True)
    return make_pipeline(imputer, StandardScaler(), make_classifier(kind, c, seed))
