"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A file or setting can't be used. The message names it, the cause and the fix."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest choice; empty if none is near."""
    near = get_close_matches(word, list(choices), n=1)
    return f" Did you mean '{near[0]}'?" if near else ""


def whole_number(key: str, value: object, low: int, high: int) -> int:
    """Return the setting ``key`` if it is a whole number within the bounds."""
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise InputError(f"{key}={value} can't be used. Give a whole number from {low} to {high}.")
    return value
