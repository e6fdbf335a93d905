"""Export fitted estimators to ONNX, so that no pickle is ever stored."""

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


def fit_and_export(estimator: Any, X: Array, y: Array, **fit_params: Array | None) -> Graph:
    """Fit a classifier in place, and export it with `export_graph`.

    Parameters
    ----------
    estimator
        A classifier, or a pipeline that ends in one.
    X : (n_samples, n_features) array
    y : (n_samples,) array
    **fit_params
        Such as `sample_weight`, `offset` and `groups`. Those that the classifier's `fit` does not
        take are silently left out. A pipeline's earlier steps get none of them.
    """
    pipeline = estimator if isinstance(estimator, Pipeline) else make_pipeline(estimator)
    step_name, final_step = pipeline.steps[-1]
    supported_params = {
        f"{step_name}__{name}": value
        for name, value in fit_params.items()
        if has_fit_parameter(final_step, name)
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Iterations are limited on purpose.
        pipeline.fit(X, y, **supported_params)
    return export_graph(pipeline, X.shape[1])


def export_graph(estimator: Any, n_features: int) -> Graph:
    """Export a fitted classifier or pipeline to ONNX.

    Returns
    -------
    Graph
        It maps (n_samples, n_features) of float32 to (n_samples, n_classes) probabilities.
    """
    final_step = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    with warnings.catch_warnings():
        # skl2onnx reads these deprecated attributes of an SVC.
        warnings.filterwarnings("ignore", "Attribute `prob[AB]_`")
        model = skl2onnx.to_onnx(
            estimator,
            np.zeros((1, n_features), np.float32),
            name="classifier",
            options={id(final_step): {"zipmap": False}},
            target_opset={"": 17, "ai.onnx.ml": 3},
        )
    # skl2onnx lists the opsets in a random order, and equal models should be equal bytes.
    model.opset_import.sort(key=lambda opset: opset.domain)
    return Graph(model.SerializeToString())


def _convert_dense(scope: Any, operator: Any, container: Any) -> None:
    """Convert a `DenseClassifier` for skl2onnx. It outputs a class index, then probabilities."""

    def add_node(op_type: str, *inputs: str, output: str = "", **attributes: int) -> str:
        output = output or scope.get_unique_variable_name(op_type)
        name = scope.get_unique_operator_name(op_type)
        container.add_node(op_type, list(inputs), output, name=name, **attributes)
        return output

    def add_initializer(values: Array) -> str:
        name = scope.get_unique_variable_name("weights")
        container.add_initializer(name, TensorProto.FLOAT, values.shape, values.ravel())
        return name

    activations = operator.inputs[0].full_name
    for index, layer in enumerate(operator.raw_operator.layers_):
        if index > 0:
            activations = add_node("Relu", activations)
        weights, bias = layer[:-1], layer[-1]
        product = add_node("MatMul", activations, add_initializer(weights))
        activations = add_node("Add", product, add_initializer(bias))
    class_index, probabilities = (output.full_name for output in operator.outputs)
    add_node("ArgMax", activations, output=class_index, axis=1, keepdims=0)
    add_node("Softmax", activations, output=probabilities)


for _estimator_class in (OffsetLogistic, DropoutMLP):
    skl2onnx.update_registered_converter(
        _estimator_class,
        _estimator_class.__name__,
        calculate_linear_classifier_output_shapes,
        _convert_dense,
        options={name: [False] for name in ("zipmap", "nocl", "output_class_labels")},
    )
