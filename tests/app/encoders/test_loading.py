"""Finding an encoder's files, and saying why one cannot be used."""

import pytest

from app.encoders import EncoderError, loading, sources
from app.errors import InvalidInput


@pytest.mark.parametrize("setting", ["minilm", "a=", "A=/b", "a=folder", "a=/b,a=/c", "a=s3://b/c"])
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(InvalidInput, match="DRIFTLINE_ENCODERS"):
        sources.parse(setting)


def test_a_downloaded_encoder_does_not_ask_the_hub(encoder_folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert sources.is_downloaded("minilm")
    assert sources.files_of("minilm")[0] == encoder_folder / "onnx/model.onnx"


def test_a_failed_download_is_told(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("DRIFTLINE_ENCODERS", "far=nobody/nothing")
    with pytest.raises(EncoderError, match="'far' could not be downloaded from nobody/nothing"):
        loading.load("far")


def test_a_missing_extra_is_told(monkeypatch, tmp_path):
    monkeypatch.setattr(loading, "_LIBRARIES", ["not_installed"])
    monkeypatch.setenv("DRIFTLINE_ENCODERS", f"own={tmp_path}")
    with pytest.raises(EncoderError, match="EXTRAS=encoder"):
        loading.load("own")


def test_a_folder_is_refused_until_it_is_mended(encoder_folder, monkeypatch, tmp_path):
    monkeypatch.setattr(loading, "_SECONDS_TO_RETRY", 0)
    monkeypatch.setenv("DRIFTLINE_ENCODERS", f"own={tmp_path}")
    with pytest.raises(EncoderError, match=r"needs tokenizer\.json, and model\.onnx"):
        loading.load("own")
    (tmp_path / "tokenizer.json").symlink_to(encoder_folder / "tokenizer.json")
    (model := tmp_path / "model.onnx").write_text("no model")
    with pytest.raises(EncoderError, match="cannot be run from"):
        loading.load("own")
    model.unlink()
    model.symlink_to(encoder_folder / "onnx/model.onnx")
    assert loading.load("own").meaning("Hi") == loading.load("minilm").meaning("Hi")
