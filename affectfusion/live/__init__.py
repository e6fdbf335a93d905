"""Showing predictions as they come."""
