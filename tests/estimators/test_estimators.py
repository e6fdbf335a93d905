"""Our estimators follow scikit-learn's conventions, and their ONNX graphs agree with them."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from affectfusion.estimators.dropout import DropoutMLP
from affectfusion.estimators.export import export_graph
from affectfusion.estimators.logistic import OffsetLogistic

ESTIMATORS = [OffsetLogistic(), DropoutMLP(n_hidden=64, n_steps=200, random_state=0)]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_stored_graph_gives_the_estimators_probabilities(estimator):
    features, classes = make_blobs(90, 5, random_state=0)
    as_numbers = clone(estimator).fit(features, classes)
    words = np.array(["anger", "fear", "neutral"])[classes]
    assert (estimator.fit(features, words).predict(features) == words).all()
    exported = export_graph(as_numbers, 5)(features.astype(np.float32))
    assert exported == pytest.approx(estimator.predict_proba(features), abs=1e-4)
