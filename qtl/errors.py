"""The error that a user can act on."""


class QtlError(ValueError):
    """A mistake in the settings or the input. Commands print its message without a traceback."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise QtlError(message)


def require_whole(name: str, value: object, low: int, high: int) -> None:
    require(
        isinstance(value, int) and low <= value <= high,
        f"{name} must be a whole number from {low} to {high:,}, not {value!r}",
    )


def require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    require(value in choices, f"{name} must be one of {', '.join(choices)}, not {value!r}")
