"""The studio: a local web page with a live view, calibration, and a queue of files to score."""
