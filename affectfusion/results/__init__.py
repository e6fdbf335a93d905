"""Predictions and timelines: their columns, and reading and writing them."""
