"""The scikit-learn estimators behind heads and stackers, and their export to ONNX.

Only training imports this package. Scoring runs the exported graphs.
"""
