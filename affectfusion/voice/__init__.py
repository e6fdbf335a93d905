"""Speech analysis of 16 kHz mono audio, as plain functions on arrays.

- Finding speech: `VoiceActivityDetector` (voice activity detection, VAD) and `speech_log_odds`.
- Measuring it: `log_mel_db` (log-mel spectrogram), `mfcc`, `prosody` and `encode_and_pool`.
- Telling speakers apart: `segment_speakers` and `speaker_embedding`. The diarization that builds
  on them is in `affectfusion.people`.

Samples are floats, of which full scale is 1.
"""
