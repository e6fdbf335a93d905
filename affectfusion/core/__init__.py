"""General utilities that every package needs, and that know nothing of faces or voices."""
