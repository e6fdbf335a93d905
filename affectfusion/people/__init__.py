"""Who is in view, and who speaks: face tracking, re-identification and speaker diarization.

The stages, in order:

1. Shot boundary detection (`shots`) finds cuts and dissolves.
2. Face tracking (`tracker`) follows faces from frame to frame, as tracklets. `face_search`
   schedules the detector, and `static_faces` tells photos and posters from people.
3. Speaker change detection (`speaker_change`) cuts speech into turns, by speaker embeddings and by
   a Viterbi path through the faces' lip motion.
4. Active speaker detection (`active_speaker`) scores each face for having spoken each turn, by lip
   motion (`lip_motion`) and audio-visual synchrony (`lip_sync`). `av_offset` estimates how late
   the sound is.
5. Re-identification (`face_clustering`) groups tracklets into people, under cannot-link
   constraints.
6. Speaker diarization (`voice_clustering`) groups turns into voices. Stages 5 and 6 both use
   the agglomerative clustering of `clustering`, on the statistics of `embeddings`.
7. Identity assignment (`assignment`) gives each voice to a face, or to someone off screen.
8. Overlapped speech (`overlap`) gets its second speaker.

Stages 1 to 4 run while a recording is read, called from `affectfusion.segments`. For a file,
stages 5 to 8 run *offline*, at its end. `assignment.assign_identities` runs stages 5 to 7, and
`overlap.assign_overlapped_speech` stage 8. `online` does the work of stages 5 to 7 greedily, as the
input arrives.

`tracklets` and `feature_series` hold the records that pass between stages, and `names` the names
that people have in results. Each stage's thresholds are the fields of its settings class.
"""
