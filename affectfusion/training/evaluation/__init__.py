"""Measuring a recipe or a model, and writing the report."""
