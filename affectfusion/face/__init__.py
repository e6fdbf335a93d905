"""Face analysis of single frames, as plain functions on arrays.

In the order in which a frame meets them:

- Finding a face: `detect_faces` (BlazeFace), then `fit_faces` (the 478-landmark face mesh), which
  gives a `FaceObservation`.
- Aligning it: `head_pose`, `frontal_mesh` and `aligned_crop`.
- Checking it: `occluded_parts` (occlusion) and `human_log_odds` (false positives).
- Measuring it: FACS action units, gaze, landmark geometry, LBP texture and upper-body pose.
- Re-identifying it within a recording: `appearance_embedding`.

Tracking across frames is in `affectfusion.people`. Left and right are always the picture's, not the
person's. In a picture, x runs to the right and y down. Lengths on a face are in *head sizes* (see
`head_size`), of which one is about the distance between the pupils.
"""
