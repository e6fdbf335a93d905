"""What defines each classic method."""

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given
from hypothesis import strategies as st

from affectfusion.estimators.canonical import cca, matrix_cca
from affectfusion.experts import TrainingSet
from affectfusion.experts.classic.bezier import control_points
from affectfusion.experts.classic.eigenfaces import Eigenfaces
from affectfusion.experts.classic.face_states import FaceStates
from affectfusion.experts.classic.facs_rules import RULES, rule_truths
from affectfusion.experts.classic.fisherfaces import Fisherfaces
from affectfusion.experts.classic.group_svm import GroupSvm
from affectfusion.experts.classic.hmm import Hmm, log_likelihood
from affectfusion.experts.classic.hmm_evolution import HmmEvolution
from affectfusion.experts.classic.lbp_svm import select_by_cmim
from affectfusion.experts.classic.manifold import bayes_filter, slpp
from affectfusion.experts.classic.neuro_fuzzy import NeuroFuzzy, memberships
from affectfusion.experts.classic.procrustes_mlp import procrustes_align
from affectfusion.face.action_units import ACTION_UNITS
from affectfusion.face.average import AVERAGE_MESH
from affectfusion.face.texture import lbp_histograms
from affectfusion.people.feature_series import FeatureSeries
from affectfusion.segments.segment import Segment


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def examples(table, classes, metadata=None):
    count = len(classes)
    offered = np.ones((count, 2), bool)
    return TrainingSet(
        list(table[:, None]), classes, np.ones(count), offered, metadata or [{}] * count, ["a", "b"]
    )


@given(st.floats(-3, 3), st.floats(0.1, 50), st.floats(-99, 99), st.sampled_from([1, -1]))
def test_procrustes_ignores_rotation_scale_place_and_reflection(angle, scale, shift, mirror):
    shape, target = np.random.default_rng(0).normal(size=(2, 20, 2))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    moved = scale * (shape * [mirror, 1]) @ turn + shift
    assert procrustes_align(moved.reshape(1, 40), target) == pytest.approx(
        procrustes_align(shape.reshape(1, 40), target), abs=1e-6
    )


def test_eigenfaces_follow_variance_and_fisherfaces_the_classes(rng):
    classes = np.arange(200) % 2
    faces = rng.normal(size=(200, 6)) * [9, 0.3, 1, 1, 1, 1] + np.outer(
        classes - 0.5, [0, 2, 0, 0, 0, 0]
    )
    assert np.abs(Eigenfaces().fit_projection(faces, classes, 0)[:, 0]).argmax() == 0
    assert np.abs(Fisherfaces().fit_projection(faces, classes, 0)[:, 0]).argmax() == 1


def test_local_binary_patterns_ignore_brightness_and_contrast(rng):
    crop = rng.integers(100, size=(1, 96, 96), dtype=np.uint8)
    assert np.abs(lbp_histograms(2 * crop + 30) ** 2 - lbp_histograms(crop) ** 2).sum() < 0.5
    assert np.abs(lbp_histograms(crop[:, ::-1]) ** 2 - lbp_histograms(crop) ** 2).sum() > 5


def test_conditional_mutual_information_skips_a_copy(rng):
    classes = rng.integers(4, size=400)
    weaker = (classes % 2 == 1) ^ (rng.random(400) < 0.2)
    flags = np.column_stack([classes > 1, classes > 1, rng.random(400) < 0.5, weaker])
    assert select_by_cmim(flags, classes, 2).tolist() == [0, 3]


def test_the_manifold_keeps_a_class_together_and_the_filter_rides_out_a_glitch(rng):
    classes = np.arange(200) % 2
    points = rng.normal(size=(200, 4)) * [5, 0.2, 1, 1] + np.outer(classes - 0.5, [0, 2, 0, 0])
    along = (points @ slpp(points, classes, np.arange(200), 1))[:, 0]
    assert abs(np.corrcoef(along, classes)[0, 1]) > 0.95
    assert (
        bayes_filter(np.array([[0.8, 0.2]] * 3 + [[0.3, 0.7]]), 0.9).argmax(axis=1).tolist()
        == [0] * 4
    )


SEQUENCES = [np.array([0] * n + [1] * 4 + [2] * (7 - n)) for n in range(2, 6)] * 3


def likelihood(chain, sequences=SEQUENCES):
    return log_likelihood(tuple(part[None] for part in chain), sequences)[0]


def test_the_forward_algorithm_equals_hmmlearns_and_models_know_order():
    chain = Hmm().fit_hmm(SEQUENCES, 3, 0)
    reference = CategoricalHMM(3, n_features=3)
    reference.startprob_, reference.transmat_, reference.emissionprob_ = chain
    uneven = [SEQUENCES[0], SEQUENCES[1][:4]]
    assert likelihood(chain, uneven) == pytest.approx(
        sum(reference.score(sequence[:, None]) for sequence in uneven)
    )
    assert likelihood(chain) > likelihood(chain, [sequence[::-1] for sequence in SEQUENCES]) + 10


def test_evolution_raises_the_likelihood():
    few, some, many = (
        likelihood(HmmEvolution(generations=n).fit_hmm(SEQUENCES, 3, 0)) for n in (1, 10, 60)
    )
    assert few < some < many


def test_bezier_recovers_a_cubics_control_points(rng):
    control, t = rng.normal(size=(4, 2)), np.linspace(0, 1, 7)[:, None]
    curve = (
        (1 - t) ** 3 * control[0]
        + 3 * t * (1 - t) ** 2 * control[1]
        + 3 * t**2 * (1 - t) * control[2]
        + t**3 * control[3]
    )
    assert control_points(curve) == pytest.approx(control)


@pytest.mark.parametrize(
    ("active", "fired"),
    [("AU06 AU12", ["happiness"]), ("AU12", []), ("AU02 AU05 AU26", ["surprise"])],
)
def test_a_rule_needs_all_its_parts(active, fired):
    (truths,) = rule_truths(np.array([[3.0 * (unit in active) for unit in ACTION_UNITS]]))
    assert [name for name, truth in zip(RULES, truths, strict=True) if truth] == fired


def test_each_fuzzy_network_sees_only_its_own_feature(rng):
    table, classes = rng.normal(size=(60, 108)), np.arange(60) % 2
    graphs = NeuroFuzzy().fit(examples(table, classes)).graphs
    new_mouth = table.copy()
    new_mouth[:, -40:] += 1
    changed = (memberships(graphs, table) != memberships(graphs, new_mouth)).any(axis=0)
    assert changed.tolist() == [False] * 6 + [True] * 2


def test_face_states_are_discrete():
    def shares(gap):
        mesh = AVERAGE_MESH.copy()
        mesh[[13, 14], 1] += (-gap / 2, gap / 2)
        return (
            FaceStates()
            .extract(Segment(0, 0, {"mesh": FeatureSeries(np.zeros(1), mesh[None])}), None)
            .tolist()
        )

    assert shares(0) == shares(0.02) != shares(0.1) == shares(0.2)


def test_cca_finds_what_two_views_share_in_vectors_and_matrices(rng):
    shared = rng.normal(size=300)
    first, second = (
        rng.normal(size=(300, 5, 6))
        + 2 * shared[:, None, None] * np.outer(np.eye(5)[i], np.eye(6)[i])
        for i in (1, 3)
    )
    a, b = (
        left[:, 0] @ stack @ right[:, 0]
        for stack, (left, right) in zip((first, second), matrix_cca(first, second, 2), strict=True)
    )
    assert abs(np.corrcoef(a, b)[0, 1]) > 0.75
    flat = first.reshape(300, -1), second.reshape(300, -1)
    assert [np.abs(axes[:, 0]).argmax() for axes in cca(*flat, 1)] == [7, 21]


def test_each_group_has_its_own_svm_and_strangers_get_the_pooled_one(rng):
    classes, north = np.arange(80) % 2, np.arange(80) % 8 < 6
    table = (np.where(north, classes, 1 - classes) + rng.normal(0, 0.1, 80))[:, None]
    expert = GroupSvm()
    head = expert.fit(
        examples(table, classes, [{"group": "North" if n else "south"} for n in north])
    )
    answers = [
        expert.predict(head, np.ones((1, 1)), {"group": g}).argmax()
        for g in ("north", "south", "west")
    ]
    assert answers == [1, 0, 1]
