"""The one exception that means "change your input", and the checks that raise it."""

from collections.abc import Collection


class InputError(ValueError):
    """Something the user gave cannot be used. The message names it and says what to do."""


def require_choice(kind: str, name: str, choices: Collection[str]) -> None:
    """Refuse a `name` that is not among `choices`, listing them."""
    if name not in choices:
        raise InputError(f"There is no {kind} {name!r}. Choose from: {', '.join(choices)}.")
