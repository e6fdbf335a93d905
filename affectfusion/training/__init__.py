"""From labelled recordings to a model, and to honest figures about it."""
