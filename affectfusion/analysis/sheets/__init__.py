"""A study's sheets, as tables whose `file` and `person` are those of the results.

The `resolver` says whom a row is for. The user's other columns stay text.
"""
