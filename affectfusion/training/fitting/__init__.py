"""Fitting a model on extracted features: networks, heads, the stacker and the scales.

`model.fit_model` gives the order of the steps.
"""
