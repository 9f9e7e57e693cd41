"""What a pretrained encoder makes of an instance's text."""

from app.encoders import loading
from app.encoders.encoder import MOST_CHARACTERS
from learners.sparse.rows import PackedRow

Text = str | dict[str, str | None] | None


def passage_of(text: Text) -> str:
    """The shortest field comes first, so a long body cannot crowd out a subject.

    >>> passage_of({"body": "It never came. ", "cc": None, "subject": "My card"})
    'My card\\nIt never came.'
    """
    fields = text.values() if isinstance(text, dict) else [text]
    parts = filter(None, (field.strip()[:MOST_CHARACTERS] for field in fields if field))
    return "\n".join(sorted(parts, key=lambda part: (len(part), part)))[:MOST_CHARACTERS]


def meaning_of(text: Text, encoder: str) -> bytes:
    """Empty for a blank text. It takes milliseconds, and raises `EncoderError`."""
    passage = passage_of(text)
    return loading.load(encoder).meaning(passage) if passage else b""


def with_meaning(row: PackedRow, text: Text, encoder: str | None) -> PackedRow:
    return row._replace(meaning=meaning_of(text, encoder)) if encoder else row
