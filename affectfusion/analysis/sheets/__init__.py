"""Read a study's participants, events and codes into tables that join to its results.

In each table, `file` and `person` have the values that the results have: the `resolver` package
matches each row to its people. The user's other columns stay text.
"""
