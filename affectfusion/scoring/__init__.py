"""Scoring: from the engine's candidates to rows, for one recording, a batch or a stream.

`recognizer.Recognizer` is the entry point. A file goes through `recording.score_recording`, which
assigns identities offline, and live input through `stream.Stream`, which assigns them online. Both
use `scorer.Scorer` to run the experts and the fusion on each candidate.
"""
