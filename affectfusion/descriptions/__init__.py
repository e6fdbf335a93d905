"""Descriptions of what the face and voice did, in terms that a person can check.

`movements.py` measures FACS action units, head pose and gaze in each frame. From these, `events.py`
detects head gestures, blinks and micro-expressions, and `cues.py` infers mental-state cues with a
decision tree. `compounds.py` names compound expressions, and `reasons.py` explains a label.
`describer.py` adds them all to predictions. None of them changes a label or a probability.
"""
