"""Fourteen published methods, which the default model does without."""
