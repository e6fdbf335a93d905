"""Folds, the feature cache, fitting and evaluation."""
