"""Training a model on labelled recordings, and evaluating it without leakage between speakers."""
