"""Results: their types, their columns, and merging, correcting, writing and reading them.

- `prediction` and `timeline` are the two public types. `schema` declares the columns, `columns`
  maps a prediction to its row and back, and `merging` aggregates rows over time.
- `formats` chooses the files to write, and `tables`, `annotations`, `rttm` and `live_log` write
  them.
- `reading` opens results again, by way of `table_readers` and `parsing`. `tiers`, `subtitles` and
  `rttm` read other programs' annotations.
- A review's corrections are read by `corrections`, given to people by `anchoring` and to rows by
  `reach`, and applied by `correcting`, with `renaming` and `overlaps`. `guard` keeps new results
  from replacing those that the corrections were made on.
"""
