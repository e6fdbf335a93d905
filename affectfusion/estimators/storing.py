"""Fitting an estimator and keeping it as ONNX, so that no pickle is ever stored."""

import warnings
from typing import Any

import numpy as np
import skl2onnx
from onnx import TensorProto
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import has_fit_parameter

from affectfusion.core.arrays import Array
from affectfusion.core.graphs import Graph
from affectfusion.estimators.dropout import DropoutMLP
from affectfusion.estimators.logistic import OffsetLogistic


def fitted_graph(estimator: Any, table: Array, classes: Array, **extras: Array | None) -> Graph:
    """Fit a classifier or pipeline, with those of the `extras` that its last step takes."""
    pipeline = estimator if isinstance(estimator, Pipeline) else make_pipeline(estimator)
    name, last = pipeline.steps[-1]
    taken = {
        f"{name}__{key}": value for key, value in extras.items() if has_fit_parameter(last, key)
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A bound on iterations is meant.
        pipeline.fit(table, classes, **taken)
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


def _convert_dense(scope: Any, operator: Any, container: Any) -> None:
    """A `DenseClassifier`'s nodes. Its first output is the likeliest class's place."""

    def add(kind: str, *inputs: str, output: str = "", **attributes: int) -> str:
        output = output or scope.get_unique_variable_name(kind)
        name = scope.get_unique_operator_name(kind)
        container.add_node(kind, list(inputs), output, name=name, **attributes)
        return output

    def constant(values: Array) -> str:
        name = scope.get_unique_variable_name("weights")
        container.add_initializer(name, TensorProto.FLOAT, values.shape, values.ravel())
        return name

    values = operator.inputs[0].full_name
    for index, table in enumerate(operator.raw_operator.layers_):
        values = add("Relu", values) if index else values
        values = add("Add", add("MatMul", values, constant(table[:-1])), constant(table[-1]))
    likeliest, probabilities = (output.full_name for output in operator.outputs)
    add("ArgMax", values, output=likeliest, axis=1, keepdims=0)
    add("Softmax", values, output=probabilities)


for _kind in (OffsetLogistic, DropoutMLP):
    skl2onnx.update_registered_converter(
        _kind,
        _kind.__name__,
        calculate_linear_classifier_output_shapes,
        _convert_dense,
        options={name: [False] for name in ("zipmap", "nocl", "output_class_labels")},
    )
