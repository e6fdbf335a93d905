"""Write a study's folder: its tables as CSV, its methods paragraph, and its report with charts."""
