"""The text that HTML shows, and where its links lead."""

from lxml import etree

_UNSEEN = frozenset({"script", "style", "title"})
_APART = frozenset(
    [
        "address",
        "article",
        "aside",
        "blockquote",
        "br",
        "button",
        "caption",
        "center",
        "dd",
        "div",
        "dl",
        "dt",
        "figcaption",
        "footer",
        "form",
        "h1",
        "h2",
        "h3",
        "h4",
        "h5",
        "h6",
        "header",
        "hr",
        "img",
        "li",
        "main",
        "nav",
        "ol",
        "option",
        "p",
        "pre",
        "section",
        "table",
        "td",
        "th",
        "tr",
        "ul",
    ]
)


def text_and_links(html: str) -> tuple[str, list[str]]:
    """Any other tag, or a comment, does not split a word. Spam relies on filters that think so.

    >>> text_and_links('<p>Ch<b>ea</b><!-- -->p</p>caf&eacute;s <a href="//x">now</a>')
    ('Cheap cafés now', ['//x'])
    """
    parser = etree.HTMLParser(target=(reader := _Reader()), encoding="utf-8")
    parser.feed(html.encode())
    parser.close()
    return " ".join("".join(reader.pieces).split()), reader.links


class _Reader:
    """The parser calls it in place of building a tree, whose depth would be limited."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.links: list[str] = []
        self._is_unseen = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._is_unseen = tag in _UNSEEN
        if tag in _APART:
            self.pieces.append(" ")
        if tag in ("a", "area", "form") and (
            link := attributes.get("href") or attributes.get("action")
        ):
            self.links.append(link)

    def end(self, tag: str) -> None:
        self._is_unseen = False
        if tag in _APART:
            self.pieces.append(" ")

    def data(self, text: str) -> None:
        if not self._is_unseen:
            self.pieces.append(text)

    def close(self) -> None:
        pass
