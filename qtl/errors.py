"""The error that a user can act on."""


class QtlError(ValueError):
    """A mistake in the settings or the input. Commands print its message without a traceback."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise QtlError(message)
