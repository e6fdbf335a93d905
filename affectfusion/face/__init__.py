"""From pictures to faces: finding, following, aligning and measuring them."""
