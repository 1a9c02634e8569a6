"""What the user is told when an input is wrong or doubtful."""


class InputError(ValueError):
    """Bad input. The message names the file, the place in it, and the remedy."""


class DataWarning(UserWarning):
    """The input was read, but something about it changes how to read the result."""
