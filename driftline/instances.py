"""One item of a request, from the caller's values to the API's fields."""

from base64 import b64encode
from collections.abc import Mapping
from email.message import Message
from typing import Any, TypeAlias

from driftline.errors import invalid, unsendable
from driftline.values import plain, whole

Item: TypeAlias = Mapping[str, Any]
Mail: TypeAlias = str | bytes | Message

_INSTANCE_FIELDS = ("features", "text", "mail")
_LARGEST_EXACT_FLOAT = 2**53 - 1


def prepared(item: Item) -> dict[str, Any]:
    """Return the item with its instance and its id in JSON's types."""
    sent = dict(item)
    try:
        if "features" in sent:
            sent["features"] = plain(sent["features"])
        if sent.get("text") is not None:  # a gap in a column of texts is an empty text
            sent["text"] = "" if (text := plain(sent["text"])) is None else text
        if sent.get("id") is not None:
            sent["id"] = as_id(plain(sent["id"]))
        if (mail := sent.pop("mail", None)) is not None:
            sent["mail"] = _as_mail(mail)
    except (TypeError, ValueError, RecursionError) as error:
        raise unsendable(error) from None
    if mail is not None and sent.get("text") is not None:
        raise invalid("Send 'mail' or 'text', not both. A mail has its own text.")
    return sent


def has_instance(item: Item) -> bool:
    return any(item.get(field) is not None for field in _INSTANCE_FIELDS)


def as_id(value: Any) -> Any:
    if isinstance(value, float) and abs(value) > _LARGEST_EXACT_FLOAT:
        raise invalid(
            f"The id {value!r} is a float, and has lost its last digits. "
            "Read the ids as strings, or as integers that allow gaps, such as pandas' Int64."
        )
    return whole(value)


def one_row(features: Any) -> Any:
    """Unwrap a NumPy matrix that has one row, so that it is treated like a SciPy row."""
    is_matrix = getattr(features, "ndim", None) == 2 and hasattr(features, "tolist")
    return plain(features)[0] if is_matrix and len(features) == 1 else features


def _as_mail(mail: Any) -> Any:
    if isinstance(mail, Message):
        mail = _bytes_of(mail)
    if isinstance(mail, bytes | bytearray | memoryview):
        return {"base64": b64encode(mail).decode()}
    if isinstance(mail, str | Mapping):
        return mail
    raise TypeError(f"'mail' is a str, bytes or an email Message, not a {type(mail).__name__}")


def _bytes_of(message: Message) -> bytes:
    try:
        return message.as_bytes()
    except UnicodeEncodeError:  # it was parsed from a string that is not ASCII
        return message.as_string().encode(errors="replace")
