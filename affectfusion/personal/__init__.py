"""Profiles, which fit a model to one person."""
