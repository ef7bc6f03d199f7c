"""The one exception that the command line shows as a line of text instead of a traceback."""


class LpedgeError(Exception):
    """Something a user can put right. The message names the cause."""
