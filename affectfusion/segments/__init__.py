"""The engine: a source in, one segment for each person and few seconds out."""
