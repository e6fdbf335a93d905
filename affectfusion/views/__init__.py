"""Results for the eye: plot, report, overlay and terminal."""
