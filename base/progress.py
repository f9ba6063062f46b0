"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the share done and what is being done. It may raise Cancelled."""


def quiet(share: float, doing: str) -> None:
    """The Progress of a caller that shows none."""


def part(progress: Progress, start: float, end: float) -> Progress:
    return lambda share, doing: progress(start + share * (end - start), doing)
