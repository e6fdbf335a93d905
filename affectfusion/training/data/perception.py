"""Moved to `affectfusion.corpora.loading`. This goes once its importers have followed."""

from affectfusion.corpora.loading import Recording as Recording
from affectfusion.corpora.loading import load_segments

perceive = load_segments
