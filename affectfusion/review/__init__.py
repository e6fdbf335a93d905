"""Checking and correcting results against their recordings, in the browser."""
