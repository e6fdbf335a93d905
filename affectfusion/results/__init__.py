"""Results: their types, their columns, and merging, correcting, writing and reading them.

- prediction.py and timeline.py have the two public types. schema.py declares the columns,
  columns.py maps a prediction to its row and back, and merging.py aggregates rows over time.
- outputs.py chooses the files to write. table_writers.py, annotation_writers.py, rttm.py and
  live_log.py write them.
- reading.py opens results again, by way of table_readers.py and parsing.py. tiers.py, subtitles.py
  and rttm.py read other programs' annotations.
- A review's corrections are read by correction_table.py, matched to people by correction_anchors.py
  and to rows by correction_matching.py, and applied by correction_applying.py, which uses
  correction_names.py and correction_overlaps.py. correction_guard.py keeps new results from
  replacing those that the corrections were made on.
"""
