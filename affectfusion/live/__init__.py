"""The live display: the analysis thread, the smoothed state that it shows, and the window."""
