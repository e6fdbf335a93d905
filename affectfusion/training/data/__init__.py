"""From clips to features: selection, folds, augmentation and the cache."""
