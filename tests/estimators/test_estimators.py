import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from affectfusion.estimators.dropout import DropoutMLP
from affectfusion.estimators.logistic import OffsetLogistic
from affectfusion.estimators.storing import as_graph

OURS = [OffsetLogistic(), DropoutMLP(hidden=64, steps=200, random_state=0)]


@parametrize_with_checks(OURS)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", OURS)
def test_the_stored_graph_gives_the_estimators_probabilities(estimator):
    table, classes = make_blobs(90, 5, random_state=0)
    as_numbers = clone(estimator).fit(table, classes)
    words = np.array(["anger", "fear", "neutral"])[classes]
    assert (estimator.fit(table, words).predict(table) == words).all()
    stored = as_graph(as_numbers, 5)(table.astype(np.float32))
    assert stored == pytest.approx(estimator.predict_proba(table), abs=1e-4)
