"""Results in the forms that people use: tables, annotations, overlay and report."""
