import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from affectfusion.core.arrays import softmax
from affectfusion.estimators.dense import RULED_OUT
from affectfusion.estimators.dropout import DropoutMLP
from affectfusion.estimators.export import export_graph
from affectfusion.estimators.logistic import OffsetLogistic
from affectfusion.live.smoothing import Smoother
from affectfusion.model.fitting_settings import FittingSettings
from affectfusion.model.stacker import Stacker
from affectfusion.scoring.settings import LiveLabelSettings
from affectfusion.training.fitting.stacking import fit_stacker, synthetic_pairs

MODALITIES = ["face", "voice", "voice"]


def votes(seed, count=600):
    """A good expert, a fair one, and one that is loud and useless."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(4, size=count)
    signal = np.eye(4)[classes][:, None] * np.array([2, 1, 0])[:, None]
    return softmax(signal + rng.normal(size=(count, 3, 4)) * np.array([1, 1, 4])[:, None]), classes


@pytest.mark.parametrize("kind", ["logistic", "weighted_product", "forest", "svm"])
def test_a_learned_stacker_beats_the_product_and_takes_any_subset(kind):
    stacker, (test, truth) = fit_stacker(kind, *votes(0), MODALITIES, FittingSettings()), votes(1)
    accuracy = lambda fused: np.mean(fused.argmax(axis=1) == truth)  # noqa: E731
    assert accuracy(stacker(test)) > accuracy(Stacker("product")(test)) + 0.1
    test[:, 0] = np.nan
    assert accuracy(stacker(test)) > 0.42
    assert np.isnan(stacker(test * np.nan)).all()


@pytest.mark.parametrize("rule", ["sum", "product"])
def test_an_absent_expert_equals_a_dropped_one(rule):
    confidences, _ = votes(0, 20)
    confidences[:, 2] = np.nan
    assert Stacker(rule)(confidences) == pytest.approx(Stacker(rule)(confidences[:, :2]))


def test_a_class_that_an_expert_lacks_is_not_ruled_out():
    confidences = np.array([[[0.1, 0.1, 0.8], [0.5, 0.5, np.nan]]])
    assert Stacker("product")(confidences)[0] == pytest.approx([0.1, 0.1, 0.8], abs=0.03)


@pytest.mark.parametrize("count", [2, 4])
def test_the_logistic_regression_equals_scikit_learns_and_survives_storing(count):
    rng = np.random.default_rng(0)
    classes = rng.integers(count, size=200)
    table = rng.normal(size=(200, 5)) + np.eye(5)[classes]
    # With two classes scikit-learn penalises one vector, and the multinomial form two halves.
    expected = (
        LogisticRegression(C=1.0 if count == 2 else 0.5).fit(table, classes).predict_proba(table)
    )
    assert export_graph(OffsetLogistic(C=0.5).fit(table, classes), 5)(table) == pytest.approx(
        expected, abs=5e-3
    )


def test_a_class_from_one_room_is_not_learned_as_that_room():
    rng = np.random.default_rng(0)
    classes, room = (
        np.r_[rng.integers(2, size=600), rng.integers(3, size=90)],
        np.arange(690) >= 600,
    )
    table = np.column_stack([np.eye(3)[classes] + rng.normal(0, 0.5, (690, 3)), 3.0 * room])
    offset = np.where(~room[:, None] & (np.arange(3) == 2), RULED_OUT, 0.0)
    third_elsewhere = [[0, 0, 1, 0]]
    assert OffsetLogistic().fit(table, classes).predict(third_elsewhere) != 2
    assert OffsetLogistic().fit(table, classes, offset=offset).predict(third_elsewhere) == 2


def test_the_shown_label_ignores_flicker_and_follows_change():
    smoother, labels = Smoother(LiveLabelSettings()), []
    for step in range(40):
        share = 0.5 + 0.1 * (-1) ** step if step < 30 else 0.1
        smoother.update(0.2 * step, {"a": share, "b": 1 - share})
        labels.append(smoother.label)
    assert labels[:30] == ["a"] * 30 and labels[33:] == ["b"] * 7


def test_the_stacker_does_not_learn_a_class_from_the_room_that_alone_has_it():
    confidences, classes = votes(0, 4000)
    rooms = np.where((np.arange(4000) % 2 == 0) | (classes == 3), "hall", "studio")
    # One voice expert says only which room it is in.
    confidences[:, 2] = np.where(
        (rooms == "hall")[:, None], [0.7, 0.1, 0.1, 0.1], [0.1, 0.7, 0.1, 0.1]
    )
    pairs, wanted, class_mask = synthetic_pairs(
        confidences, classes, list(rooms), MODALITIES, 4000, 0
    )
    stacker = fit_stacker(
        "logistic", pairs, wanted, MODALITIES, FittingSettings(), class_mask=class_mask
    )
    only_the_room = np.array([[[0.25] * 4, [0.25] * 4, [0.7, 0.1, 0.1, 0.1]]])
    assert stacker(only_the_room)[0] == pytest.approx([0.25] * 4, abs=0.05)


@pytest.mark.parametrize("count", [2, 4])
def test_the_dropout_perceptron_learns_what_no_line_can_and_survives_storing(count):
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (900, 3))
    classes = ((signs[:, 0] != signs[:, 1]) + 2 * (signs[:, 2] > 0)) % count
    table = np.repeat(signs, 8, axis=1) + rng.normal(0, 0.7, (900, 24))
    model = DropoutMLP(random_state=0).fit(table[:600], classes[:600])
    stored = export_graph(model, 24)(table[600:])
    assert stored == pytest.approx(model.predict_proba(table[600:]), abs=1e-4)
    assert np.mean(stored.argmax(axis=1) == classes[600:]) > 0.95
