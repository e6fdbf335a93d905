"""The local web server of `studio` and `review`: start-up, access control and temporary files."""
