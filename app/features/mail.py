"""Reading a raw mail as the `features` and `text` of an instance.

Senders write broken and hostile mail on purpose, so every message gives an instance, at a bounded
cost. What lies past one of the bounds is not read.
"""

import email
import email.policy
import email.utils
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from typing import Any, NamedTuple, cast

import webencodings

from app.features.markup import text_and_links

_MOST_BYTES, _MOST_LINES, _MOST_PARTS = 2_000_000, 20_000, 50
_LONGEST_HEADER, _LONGEST_BODY = 1000, 40_000  # characters
_MOST_HOSTS = 100

_FIRST_LINES = re.compile(rb"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){0,%d}+" % _MOST_LINES)
_DOMAIN = r"([\w.-]{1,253})"
_IN_BRACKETS, _BARE = re.compile(rf"@{_DOMAIN}\s*>"), re.compile(f"@{_DOMAIN}")
# What comes before an @ only looks like the host.
_LINK = re.compile(rf"(?:https?://(?:[^\s/?#\\@]{{0,200}}@)?|\b(?=www\.)){_DOMAIN}", re.IGNORECASE)
_EXTENSION = re.compile(r"\.(\w{1,10})\Z")


class Mail(NamedTuple):
    features: dict[str, Any]
    text: dict[str, str]


def read_mail(raw: bytes | str) -> Mail:
    r"""A string is a message whose 8-bit text has been decoded already.

    >>> mail = read_mail("From: Ann <ann@Example.org>\nSubject: Hi\n\nSee www.example.com")
    >>> mail.features
    {'mail.sender_domain': 'example.org', 'mail.link_host': ['example.com']}
    >>> mail.text
    {'subject': 'Hi', 'body': 'See www.example.com'}
    """
    is_decoded = isinstance(raw, str)
    message = _parsed(raw[:_MOST_BYTES].encode() if isinstance(raw, str) else raw)
    bodies, links = [], []
    for part in _shown_parts(message):
        body = _text_of(part, is_decoded=is_decoded)
        if part.get_content_subtype() == "html":
            body, own_links = text_and_links(body)
            links += own_links
        bodies.append(body.strip())
    body = "\n".join(bodies).replace("\r\n", "\n")[:_LONGEST_BODY]
    hosts = (_host(found) for text in (*links, body) for found in _LINK.findall(text))
    names = (_decoded(part.get_filename("")) for part in message.walk())
    features = {
        "mail.sender_domain": _sender_domain(message.get("From", "")),
        "mail.link_host": [*dict.fromkeys(filter(None, hosts))][:_MOST_HOSTS],
        "mail.attachment": sorted({own.lower() for n in names for own in _EXTENSION.findall(n)}),
    }
    text = {"subject": _decoded(message.get("Subject", "")), "body": body}
    return Mail({name: value for name, value in features.items() if value}, text)


class _Policy(email.policy.Compat32):
    """The newer policy parses each header that it touches, slowly, and fails on some."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        raw = value[:_LONGEST_HEADER].encode(errors="surrogateescape")
        return " ".join(raw.decode(errors="replace").split())


class _Part(Message):
    def get_param(self, param: str, failobj: Any = None, *args: Any, **kwargs: Any) -> Any:
        """One that is broken is absent."""
        with suppress(TypeError, ValueError):
            value = super().get_param(param, None, *args, **kwargs)
            return failobj if value is None else email.utils.collapse_rfc2231_value(value)
        return failobj


class _TooManyParts(Exception):
    pass


def _parsed(raw: bytes) -> Message:
    parts: list[Message] = []

    class Counted(_Part):
        def attach(self, payload: Any) -> None:
            parts.extend([payload] if parts else [self, payload])
            if len(parts) > _MOST_PARTS:
                raise _TooManyParts
            super().attach(payload)

    start = cast(re.Match[bytes], _FIRST_LINES.match(raw, 0, _MOST_BYTES))[0]
    try:
        return email.message_from_bytes(
            start.removeprefix(b"\xef\xbb\xbf").lstrip(), Counted, policy=_Policy()
        )
    except _TooManyParts:
        return parts[0]


def _shown_parts(part: Message) -> Iterator[Message]:
    """Of alternatives, a mail program shows the last. Spam often has decoys in the others."""
    if part.is_multipart():
        shown = [[*_shown_parts(own)] for own in cast(list[Message], part.get_payload())]
        shown = [own for own in shown if own]
        for own in shown[-1:] if part.get_content_subtype() == "alternative" else shown:
            yield from own
    elif part.get_content_disposition() != "attachment" and _is_text(part):
        yield part


def _is_text(part: Message) -> bool:
    """A multipart whose boundary is never found has its text in one piece."""
    kind = part.get_content_type()
    is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
    return is_text and bool(_content(part).strip())


def _content(part: Message) -> bytes:
    return cast(bytes | None, part.get_payload(decode=True)) or b""


def _text_of(part: Message, *, is_decoded: bool) -> str:
    content = _content(part)
    is_armoured = part.get("Content-Transfer-Encoding", "").lower() in (
        "base64",
        "quoted-printable",
    )
    is_utf8 = is_decoded and not is_armoured and not content.isascii()
    charset = "utf-8" if is_utf8 else part.get_content_charset("utf-8")
    # Browsers' names for encodings, since mail that says ISO 8859-1 or GB2312 uses their supersets.
    return str(webencodings.decode(content, webencodings.lookup(charset) or webencodings.UTF8)[0])


def _decoded(header: str) -> str:
    """Such as `=?utf-8?q?Caf=C3=A9?=`."""
    if "=?" in header:
        with suppress(ValueError):
            header = str(email.policy.default.header_factory("subject", header))
    return header.encode(errors="ignore").decode()


def _sender_domain(sender: str) -> str:
    """The name before the address may pose as another address."""
    domains = _IN_BRACKETS.findall(sender)[-1:] or _BARE.findall(sender)
    return _host(domains[0]) if domains else ""


def _host(name: str) -> str:
    return name.lower().strip(".-").removeprefix("www.")
