"""Record linkage: match a user's sheets, corrections and side files to recordings and people.

A side file is one that goes with a recording, such as its events, its codes or its audio. Matching
is by rules, not by similarity. A row matches exactly the people whom it names, and an ambiguous row
is refused with its cause.

==============  ==========================================================================
`identity`      A recording's name, path and fingerprint, as a sidecar stores them
`recordings`    Which recording a file on disk, or a path in a cell, is
`tokens`        The normalised words of a file name
`file_names`    Which recordings a side file is for, by its own name and folder
`people`        Which person a name or a participant ID means
`rows`          Which people a sheet's row is for, by all of the above
`strangers`     Whether a side file that names nobody known may still be one person's
`coders`        Which coder made a file of codes
`sounds`        Which separately recorded audio file goes with a recording
`times`         Whether a sheet's times can be seconds of the recording
==============  ==========================================================================
"""
