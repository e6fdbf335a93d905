"""A trained model: its experts, its stacker, and its folder on disk."""
