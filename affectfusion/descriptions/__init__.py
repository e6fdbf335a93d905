"""What the face and voice did, in terms that people can check."""
