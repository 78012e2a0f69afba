"""The error for bad input. It stands apart from the checks, since those import JAX."""


class InputError(ValueError):
    """Something the user asked for cannot be done. The message is one line."""
