"""The encoders that `evaluate` tries beside the default, when it is given no spec."""

from app.cli.evaluation.specs import Candidate
from app.cli.output import note
from app.encoders import EncoderError, loading, sources


def at_hand() -> list[Candidate]:
    """Those that are set up or downloaded, so that nothing is fetched that nobody asked for."""
    names = list(sources.configured())
    flag = f"""--spec auto --spec '{{"encoder": "{sources.DEFAULT}"}}'"""
    if not loading.is_installed():
        note(f"To try a pretrained encoder, install the extra 'encoder' and give {flag}.")
        return []
    if sources.DEFAULT not in names and sources.is_downloaded(sources.DEFAULT):
        names.insert(0, sources.DEFAULT)
    if not names:
        note(f"To try a pretrained encoder, which is a download of 90 MB, give {flag}.")
    return [Candidate(f"encoder={name}", {"encoder": name}) for name in filter(_loads, names)]


def _loads(name: str) -> bool:
    try:
        loading.load(name)
    except EncoderError as error:
        note(str(error))
        return False
    return True
