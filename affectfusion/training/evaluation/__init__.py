"""Evaluation by cross-validation or on a test set: the metrics, their intervals and the report."""
