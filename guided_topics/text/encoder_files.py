"""Find a sentence encoder's files, and read from them how it is meant to be run.

Only JSON files and the ONNX graph are fetched or read, so no code from a repository ever runs.
"""

import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError, listed, warn

EXAMPLE = "Xenova/all-MiniLM-L6-v2"

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_SETTINGS = [
    "modules.json", "*_Pooling/config.json", "sentence_bert_config.json",
    "config_sentence_transformers.json", "config.json", "tokenizer_config.json",
]  # fmt: skip
_FILES = [*_SETTINGS, "tokenizer.json", *_NETWORKS, *(f"{each}_data" for each in _NETWORKS)]
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}
_USUAL_LIMIT = 256


@dataclass(frozen=True)
class EncoderFiles:
    """The defaults serve a bare export, which does not say how it is to be run."""

    network: Path
    tokenizer: Path
    limit: int  # word pieces in one run, with the marks at either end
    pooling: str = "mean"
    normalises: bool = True
    lowercases: bool = False
    prompt: str = ""


def find_encoder(name: str) -> EncoderFiles:
    """`name` is a folder, or a model on the Hugging Face hub."""
    is_local = os.path.isdir(name)
    folder = Path(name) if is_local else _download_model(name)
    network = next((folder / each for each in _NETWORKS if (folder / each).is_file()), None)
    if network is None or not (folder / "tokenizer.json").is_file():
        missing = "tokenizer.json" if network else "ONNX file (onnx/model.onnx or model.onnx)"
        raise InputError(
            f"The encoder {name!r} has no {missing}. Name an ONNX export, such as {EXAMPLE}."
        )
    described = folder if is_local or (folder / "modules.json").exists() else _original_of(folder)
    return EncoderFiles(network, folder / "tokenizer.json", **_settings_in(described, name))


def copy_encoder(folder: Path, target: Path) -> None:
    """Only the files that are read, since a model's folder often holds it in several forms."""
    for file in [file for pattern in _FILES for file in folder.glob(pattern)]:
        (copy := target / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def _download_model(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise InputError(f"The encoder {name!r} is neither a folder nor a name like {EXAMPLE}.")
    return _download(name, _FILES)


def _download(name: str, files: list[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():  # it would draw them on every use, cached or not
            return Path(snapshot_download(name, allow_patterns=files))
    except (OSError, ValueError) as error:
        raise InputError(
            f"The encoder {name!r} is not a folder, and could not be downloaded from Hugging "
            "Face. Check the name and the network, or give a folder that holds the model."
        ) from error


def _original_of(export: Path) -> Path:
    """An export leaves sentence-transformers' settings behind, but names where it came from."""
    original = _read(export / "config.json").get("_name_or_path", "")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", original):
        return export
    try:
        return _download(original, _SETTINGS)
    except InputError:
        warn(
            f"The encoder's settings could not be fetched from {original!r}, so its vectors are "
            "averaged and normalised, as most encoders' are."
        )
        return export


def _settings_in(folder: Path, name: str) -> dict[str, Any]:
    longest = min(
        _read(folder / "tokenizer_config.json").get("model_max_length") or 512,
        _read(folder / "config.json").get("max_position_embeddings") or 512,
    )
    modules = {each["type"].split(".")[-1]: each["path"] for each in _read(folder / "modules.json")}
    if not modules:
        return {"limit": int(min(longest, _USUAL_LIMIT))}
    pooling = _poolings_in(_read(folder / modules.get("Pooling", "") / "config.json"))
    unknown = modules.keys() - {"Transformer", "Pooling", "Normalize"}
    if unknown or pooling not in (["mean"], ["cls"], ["max"], ["lasttoken"]):
        raise InputError(
            f"The encoder {name!r} ends in steps that cannot be run here "
            f"({listed(sorted(unknown) or pooling)}). Choose another, or make its vectors with "
            "sentence-transformers and give those."
        )
    transformer = _read(folder / "sentence_bert_config.json")
    whole = _read(folder / "config_sentence_transformers.json")
    return {
        "limit": int(transformer.get("max_seq_length") or longest),
        "pooling": pooling[0],
        "normalises": "Normalize" in modules,
        "lowercases": transformer.get("do_lower_case", False),
        "prompt": whole.get("prompts", {}).get(whole.get("default_prompt_name"), ""),
    }


def _poolings_in(config: dict[str, Any]) -> list[str]:
    if named := config.get("pooling_mode"):
        return [named] if isinstance(named, str) else named
    chosen = [key.removeprefix("pooling_mode_") for key, value in config.items() if value is True]
    return [_POOLINGS.get(each, each) for each in chosen if each != "include_prompt"]


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"The encoder's file {path} is not valid JSON: {error}") from None
