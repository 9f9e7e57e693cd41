class DriftlineError(Exception):
    """A request failed.

    `code` is the server's, such as "unknown_model". It is "unreachable" when no reply came, and
    "unexpected_reply" when the reply was not Driftline's. `status` is the HTTP status, if any.
    """

    def __init__(self, code: str, detail: str, status: int | None = None) -> None:
        super().__init__(code, detail, status)
        self.code = code
        self.detail = detail
        self.status = status

    def __str__(self) -> str:
        return self.detail


def invalid(detail: str) -> DriftlineError:
    return DriftlineError("invalid_input", detail)


def unsendable(cause: Exception) -> DriftlineError:
    return invalid(f"This cannot be sent as JSON: {cause}.")
