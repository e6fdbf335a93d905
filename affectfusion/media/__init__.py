"""Files and devices as timed frames and sound. Nothing here knows of emotion."""
