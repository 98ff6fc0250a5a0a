"""The errors we raise. A search never raises one: they come from set-up and from commands.

QppError               one sentence that names the cause
    OptionError        a bad argument
    ProfileError       a profile that is damaged or made for something else
    InputError         a file, index or cluster that cannot be used
    MissingExtraError  a feature whose optional dependencies are not installed
"""


class QppError(Exception):
    """Base of our errors. The message is fit to show to a user as it is."""


class OptionError(QppError, ValueError):
    """A bad argument. The message names it."""


class ProfileError(QppError, ValueError):
    """A profile that is damaged, or made for another version or field."""


class InputError(QppError):
    """A file, index or cluster that cannot be used."""


class MissingExtraError(QppError, ImportError):
    """A feature whose optional dependencies are not installed."""
