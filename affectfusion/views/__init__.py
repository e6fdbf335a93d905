"""Showing results: plots, HTML reports, the video overlay, and tables for the terminal."""
