"""Who is there, and who speaks."""
