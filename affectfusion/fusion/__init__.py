"""Putting the experts together: the stacker, smoothing over time, personal profiles."""
