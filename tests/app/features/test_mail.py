import random
from email.message import EmailMessage

import pytest

from app.features.flattening import Style, featurize
from app.features.mail import read_mail

HEAD = "From: Café <Shop@Deals.Example>\nSubject: Café prices\n"
FEATURES = {"mail.sender_domain": "deals.example", "mail.link_host": ["buy.example"]}
TEXT = {"subject": "Café prices", "body": "Crème at http://buy.example/now"}


def composed(content=TEXT["body"], **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "Café <Shop@Deals.Example>", TEXT["subject"]
    message.set_content(content, **options)
    return message


def with_decoy():
    message = composed("Minutes of the meeting")
    message.add_alternative(f"<p>{TEXT['body']}</p>", subtype="html")
    return message


@pytest.mark.parametrize(
    "raw",
    [
        f"{HEAD}\n{TEXT['body']}",
        f"{HEAD}\n{TEXT['body']}\n".replace("\n", "\r\n").encode("utf-8-sig"),
        f"From shop Mon Mar  2 10:00:00 2026\n{HEAD}\n{TEXT['body']}".encode(),
        f"{HEAD}Content-Type: text/plain; charset=no-such\n\n{TEXT['body']}".encode(),
        f"{HEAD}Content-Type: text/plain; charset=iso-8859-1\n\n{TEXT['body']}",
        f"{HEAD}Content-Type: multipart/mixed; boundary=lost\n\n{TEXT['body']}".encode(),
        f"{HEAD}Content-Type: text/plain; charset*=a; charset*0=b\n\n{TEXT['body']}".encode(),
        bytes(composed(charset="iso-8859-1", cte="8bit")),
        bytes(composed(charset="iso-8859-1", cte="quoted-printable")).decode(),
        bytes(composed(charset="utf-8", cte="base64")),
        bytes(
            composed(
                "<style>p{}</style>Cr&egrave;<!--x-->m<b>e</b><br>at http://buy.example/now",
                subtype="html",
            )
        ),
        bytes(with_decoy()),
    ],
)
def test_a_mail_reads_the_same_however_it_is_encoded(raw):
    assert read_mail(raw) == (FEATURES, TEXT)


@pytest.mark.parametrize(
    ("sender", "domain"),
    [
        ('"service@bank.example" <x@thief.example>', "thief.example"),
        ("x@thief.example (service@bank.example)", "thief.example"),
        ("Doe, Jo <jo@Home.Example>", "home.example"),
        ("nobody", None),
    ],
)
def test_the_sender_is_the_address_and_not_its_name(sender, domain):
    assert read_mail(f"From: {sender}\n\nHi").features.get("mail.sender_domain") == domain


def test_links_count_by_where_they_lead():
    html = '<a href="HTTPS://bank.example@WWW.Thief.example:8/x">Log in</a> or www.help.example.'
    mail = read_mail(bytes(composed(html, subtype="html")))
    assert mail.features["mail.link_host"] == ["thief.example", "help.example"]


def test_an_attachment_gives_only_its_kind_and_a_forwarded_mail_its_text():
    message = composed("See")
    message.add_attachment("Secret", filename="Pläne.TXT")
    message.add_attachment(composed("Forwarded"))
    mail = read_mail(bytes(message))
    assert (mail.features["mail.attachment"], mail.text["body"]) == (["txt"], "See\nForwarded")


@pytest.mark.parametrize(
    "raw",
    [
        "".join(f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n" for n in range(5000)),
        "Content-Type: message/rfc822\n\n" * 5000,
        "Content-Type: text/html\n\n" + "<a <div>" * 100_000,
        "\n" + "".join(chr(0x4E00 + n * n % 20_011) for n in range(300_000)),
        "\n" + " ".join(f"http://h{n}.example" for n in range(50_000)),
        "To: " + "(" * 100_000 + "\n\n",
    ],
    ids=range(6),
)
def test_a_hostile_mail_is_within_the_limits_of_an_instance(raw):
    row = featurize(*read_mail(f"Subject: Hi\n{raw}"), Style(word_pairs=True))
    assert "word:subject:hi" in row.to_dict()


def test_any_damage_still_gives_an_instance():
    message, chance = with_decoy(), random.Random(0)
    message.add_attachment(b"x", "image", "png", filename="é.png")
    pieces = [b"\0", b"\xff", b"\n", b'"', b";", b"*", b"'", b"=?utf-7?q?+2Dw-?=", b"=?idna?b?A?="]
    for _ in range(300):
        raw = bytearray(bytes(message))
        for _ in range(chance.randrange(1, 12)):
            at = chance.randrange(len(raw))
            raw[at : at + chance.randrange(3)] = chance.choice(pieces)
        names = featurize(*read_mail(bytes(raw))).to_dict()
        assert all(name.startswith(("mail.", "word:subject:", "word:body:")) for name in names)
