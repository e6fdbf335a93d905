"""The training data pipeline: clip selection, folds, augmentation and cached features."""
