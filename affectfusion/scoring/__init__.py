"""From segments to predictions, for one recording, a batch or a stream."""
