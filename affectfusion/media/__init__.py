"""Decode files, devices and arrays into time-stamped video frames and audio.

Nothing here knows of emotion. Start at `recording.Recording`, which reads any `medium.Medium` (a
file, a picture or arrays), or at `feed.Feed`, the base of the live sources. Both yield the `Frame`
and `Sound` events of `events`.
"""
