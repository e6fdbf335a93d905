"""The statistics of a study, from saved results. docs/analysis.md describes methods and columns.

`study.analyse` runs a whole analysis from files to files, and is the place to start reading. The
functions exported here are its statistics. Each takes the rows that `Timeline.to_pandas` gives,
and returns a table.

- `summaries`: each person's time-weighted means and shares of labels.
- `event_related`: event-related responses with baseline correction, and their time courses with
  bootstrap confidence intervals.
- `cross_correlation`: synchrony by lagged cross-correlation, with a surrogate (permutation) test.
- `inter_rater`: inter-rater reliability by Cohen's kappa and Krippendorff's alpha.
"""

from affectfusion.analysis.cross_correlation import synchrony, synchrony_windows
from affectfusion.analysis.event_related import responses, time_courses
from affectfusion.analysis.inter_rater import agreement, confusions, reliability
from affectfusion.analysis.summaries import people

__all__ = [
    "agreement",
    "confusions",
    "people",
    "reliability",
    "responses",
    "synchrony",
    "synchrony_windows",
    "time_courses",
]
