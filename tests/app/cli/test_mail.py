import base64
import csv
import gzip
import io
import mailbox
import shutil
from email.message import EmailMessage
from pathlib import Path

import httpx
import pytest

from app.cli.output import CommandError
from app.cli.readers import Options, open_file

BODIES = {
    "ham": ["Lunch at noon?\n\nFrom here it is near", "Minutes attached"],
    "spam": ["Cheap crème at http://buy.example", "Win a prize"],
}


def message(label, body):
    own = EmailMessage()
    own["From"], own["Subject"] = f"someone@{label}.example", body[:5]
    own.set_content(body, charset="iso-8859-1")
    return own


def as_files(root, ending=".eml", opening=b""):
    for label, bodies in BODIES.items():
        (root / label).mkdir()
        for number, body in enumerate(bodies):
            (root / label / f"{number}{ending}").write_bytes(opening + bytes(message(label, body)))
    return root


def as_corpus(root):
    as_files(root, ".1a2b", b"From someone Mon Mar  2 10:00:00 2026\n")
    (root / "ham" / "cmds").write_text("mv a b\n")
    (root / "spam" / ".DS_Store").write_bytes(b"\0")
    return root


def as_boxes(root, kind=mailbox.mbox, ending=".mbox"):
    for label, bodies in BODIES.items():
        box = kind(root / f"{label}{ending}")
        for body in bodies:
            box.add(message(label, body))
        box.close()
    return root


def as_gzipped_boxes(root):
    for path in [*as_boxes(root).iterdir()]:
        path.with_suffix(".mbox.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    return root


def read(path, **options):
    with open_file(path, Options(**options)) as file:
        return [record.item for record in file.records()]


@pytest.mark.parametrize(
    "save",
    [
        as_files,
        as_corpus,
        as_boxes,
        as_gzipped_boxes,
        lambda root: as_boxes(root, ending=""),
        lambda root: as_boxes(root, mailbox.Maildir, ""),
        lambda root: Path(shutil.make_archive(root, "zip", as_files(root).parent, root.name)),
    ],
)
def test_mail_is_labelled_by_its_folder_however_it_is_kept(tmp_path, save):
    (root := tmp_path / "mail").mkdir()
    saved = save(root)
    found = [(own["label"], own["text"]["body"].replace(">", "")) for own in read(saved)]
    assert sorted(found) == sorted((k, body) for k, own in BODIES.items() for body in own)


def test_a_maildir_has_an_inbox_and_what_is_still_arriving_is_no_mail(tmp_path):
    inbox = mailbox.Maildir(tmp_path / "Maildir")
    inbox.add(message("ham", "Lunch"))
    inbox.add_folder("Junk").add(message("spam", "Win"))
    (tmp_path / "Maildir" / "tmp" / "1").write_bytes(bytes(message("ham", "Half")))
    assert sorted(own["label"] for own in read(tmp_path / "Maildir")) == ["INBOX", "Junk"]


def test_one_box_or_folder_is_one_class_and_a_lone_message_has_none(tmp_path):
    as_files(as_boxes(tmp_path))
    for path in ("spam.mbox", "spam"):
        assert [own["label"] for own in read(tmp_path / path)] == ["spam", "spam"]
    with pytest.raises(CommandError, match="labelled by its folder"):
        read(tmp_path / "spam" / "0.eml")
    with pytest.raises(CommandError, match="--text body: Mail has no columns"):
        read(tmp_path / "spam", text=["body"])


def test_files_and_requests_give_the_same_features(tmp_path, on_model, client, name, sqlite_server):
    (root := tmp_path / "mail").mkdir()
    on_model("replay", as_files(root), "--keep-order")
    twin = client.create_model(f"{name}-2", {"classes": ["ham", "spam"]})["name"]
    items = [
        {
            "label": path.parent.name,
            "mail": {"base64": base64.encodebytes(path.read_bytes()).decode()},
        }
        for path in sorted(root.glob("*/*"))
    ]
    reply = httpx.post(f"{sqlite_server.url}/feedback/batch", json={"model": twin, "items": items})
    assert reply.json()["failed"] == 0
    weights = client.weights(name, limit=10_000)
    assert weights == client.weights(twin, limit=10_000)
    assert min(weights[own] for own in ("mail.link_host=buy.example", "word:body:crème")) > 0

    rows = csv.DictReader(io.StringIO(on_model("predict", root / "spam").stdout))
    assert [(own["id"], own["prediction"]) for own in rows] == [
        ("spam/0.eml", "spam"),
        ("spam/1.eml", "spam"),
    ]
