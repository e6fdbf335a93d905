"""Fitting an estimator and keeping it as ONNX, so that no pickle is ever stored."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import skl2onnx
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from skl2onnx.operator_converters.linear_classifier import convert_sklearn_linear_classifier
from skl2onnx.operator_converters.multilayer_perceptron import convert_sklearn_mlp_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import has_fit_parameter

from affectfusion.arrays import Array
from affectfusion.estimators.dropout import DropoutMLP
from affectfusion.estimators.logistic import RULED_OUT, OffsetLogistic
from affectfusion.experts.base import Examples
from affectfusion.graphs import Graph

_OPTIONS = {name: [True, False] for name in ("zipmap", "nocl", "output_class_labels", "raw_scores")}
skl2onnx.update_registered_converter(
    OffsetLogistic,
    "OffsetLogistic",
    calculate_linear_classifier_output_shapes,
    convert_sklearn_linear_classifier,
    options=_OPTIONS,
)
skl2onnx.update_registered_converter(
    DropoutMLP,
    "DropoutMLP",
    calculate_linear_classifier_output_shapes,
    convert_sklearn_mlp_classifier,
    options=_OPTIONS,
)


def fit_rows(estimator: Any, rows: Sequence[Array], examples: Examples) -> Graph:
    """Fit a classifier on each example's rows, which share that example's weight."""
    counts = np.array([len(own) for own in rows])
    owner = np.repeat(np.arange(len(rows)), counts)
    table = np.concatenate(rows, dtype=np.float32)
    pipeline = estimator if isinstance(estimator, Pipeline) else make_pipeline(estimator)
    name, last = pipeline.steps[-1]
    extras = {
        "sample_weight": (examples.weights / counts)[owner],
        "offset": np.where(examples.offered, 0.0, RULED_OUT)[owner],
        "groups": np.array(examples.speakers)[owner] if examples.speakers else None,
    }
    taken = {
        f"{name}__{key}": value for key, value in extras.items() if has_fit_parameter(last, key)
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A bound on iterations is meant.
        pipeline.fit(table, examples.classes[owner], **taken)
    return as_graph(pipeline, table.shape[1])


def as_graph(estimator: Any, width: int) -> Graph:
    """A fitted classifier as a graph from (rows, width) to (rows, classes) probabilities."""
    last = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else estimator
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Attribute `prob[AB]_`")  # skl2onnx reads them.
        model = skl2onnx.to_onnx(
            estimator,
            np.zeros((1, width), np.float32),
            name="classifier",
            options={id(last): {"zipmap": False}},
            target_opset={"": 17, "ai.onnx.ml": 3},
        )
    # skl2onnx lists these in a random order, and equal models should be equal bytes.
    model.opset_import.sort(key=lambda opset: opset.domain)
    return Graph(model.SerializeToString())
