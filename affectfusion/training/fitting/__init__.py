"""From features to a model: networks, heads and the stacker."""
