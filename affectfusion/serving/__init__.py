"""What `studio` and `review` share as local web servers."""
