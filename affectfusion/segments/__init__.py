"""The incremental segmentation engine: frames and audio in, one segment per person and window out.

`segmenter.Segmenter` cuts a source into *windows* of a few seconds. Who spoke may be unknown until
the recording ends, so each window yields *candidates*: one for every way in which its speech could
be attributed. `attribution.attribute_candidates` selects among them, either *online* (at once, from
the identities known so far) or *offline* (after identity assignment on the whole recording). Each
candidate holds a *segment*, which is all that an expert gets.

Audio is handled in *ticks*: the 32 ms frames of voice activity detection (VAD).
"""
