"""The package's exceptions. A message names the thing, the cause and the way out."""


class AffectFusionError(Exception):
    """The base class of all errors that the user can put right."""


class UsageError(AffectFusionError):
    """Options, a config or a table that cannot be used as given."""


class MediaError(AffectFusionError):
    """A recording or device that cannot be read, or is past a stated limit."""


class ModelError(AffectFusionError):
    """A model folder or profile that cannot be loaded."""
