"""From sound to speech: finding it, and measuring its spectrum and prosody."""
