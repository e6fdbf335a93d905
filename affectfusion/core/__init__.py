"""What every part needs, and which knows nothing of faces or voices."""
