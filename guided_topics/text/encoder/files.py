"""Find a sentence encoder's files, and read from them how it is meant to be run.

Only JSON files, the ONNX graph and its weights are read, so no code from a repository ever runs.
"""

import hashlib
import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError, listed, warn

from . import hub

EXAMPLE = "Xenova/all-MiniLM-L6-v2"

_HUB_NAME = re.compile(
    r"(?P<model>\w[\w.-]*(/\w[\w.-]*)?)(@(?P<revision>[\w.-]+))?(/(?P<graph>\w[\w./-]*\.onnx))?"
)
_GRAPHS = ["onnx/model.onnx", "model.onnx"]
# Files are fetched in order, so that a cache which holds the last one holds them all.
_SETTINGS = [
    "*_Pooling/config.json", "sentence_bert_config.json", "config_sentence_transformers.json",
    "config.json", "tokenizer_config.json", "modules.json",
]  # fmt: skip
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}
_USUAL_LIMIT = 256


@dataclass(frozen=True)
class EncoderSettings:
    """The defaults serve a bare export, which does not say how it is to be run."""

    limit: int  # word pieces in one run, with the marks at either end
    pooling: str = "mean"
    normalises: bool = True
    lowercases: bool = False
    prompt: str = ""
    pools_prompt: bool = True


@dataclass(frozen=True)
class EncoderFiles:
    folder: Path
    graph: Path
    revision: str | None = None  # the hub's commit; a local folder has none

    @property
    def tokenizer(self) -> Path:
        return self.folder / "tokenizer.json"

    @property
    def weights(self) -> list[Path]:
        """The files beside the graph that it keeps its weights in."""
        return [self.graph.parent / name for name in self._scanned[0]]

    @property
    def is_quantized(self) -> bool:
        """Whether the graph rounds its activations on a scale that the whole batch shares."""
        return self._scanned[1]

    @cached_property
    def _scanned(self) -> tuple[list[str], bool]:
        # In protobuf, a tensor's location is this key, a length of one byte, and the file's name.
        graph = self.graph.read_bytes()
        keys = re.finditer(rb"\n\x08location\x12([\x01-\x7f])", graph)
        names = sorted({os.fsdecode(graph[key.end() : key.end() + ord(key[1])]) for key in keys})
        if outside := [name for name in names if Path(name).anchor or ".." in Path(name).parts]:
            raise InputError(f"{self.graph} reads outside its folder: {listed(outside)}.")
        return names, b"DynamicQuantize" in graph

    def checksum(self, settings: EncoderSettings) -> str:
        """Equal for encoders that give the same vectors, however their JSON is laid out."""
        checksum = hashlib.sha256(b"".join(self.tokenizer.read_bytes().split()))
        checksum.update(json.dumps(astuple(settings)).encode())
        for path in self.graph, *self.weights:
            with path.open("rb") as file:
                checksum.update(hashlib.file_digest(file, "sha256").digest())
        return checksum.hexdigest()

    def format_2_checksum(self, settings: EncoderSettings) -> str:
        with self.graph.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256")
        checksum.update(self.tokenizer.read_bytes() + repr(list(astuple(settings)[:5])).encode())
        return checksum.hexdigest()

    def copy_to(self, target: Path) -> None:
        """Copy only the files that are read, since a folder often holds a model in many forms."""
        names = [*_SETTINGS, self.tokenizer.name]
        copies = {f: f.relative_to(self.folder) for name in names for f in self.folder.glob(name)}
        copies |= {file: file.relative_to(self.graph.parent) for file in self.weights}
        for file, name in (copies | {self.graph: Path("model.onnx")}).items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / name)


def find_encoder(name: str, revision: str | None = None) -> EncoderFiles:
    """`name` is a folder, a model on the hub, or an ONNX file in either. The cache comes first."""
    if (path := Path(name)).is_file():
        folder = path.parent if (path.parent / "tokenizer.json").exists() else path.parent.parent
        return _files_in(folder, [str(path)], name)
    if name and path.is_dir():
        return _files_in(path, _GRAPHS, name)
    if not (parts := _HUB_NAME.fullmatch(name)):
        raise InputError(f"The encoder {name!r} is neither a folder nor a name like {EXAMPLE}.")
    graphs = [parts["graph"]] if parts["graph"] else _GRAPHS
    revision, wanted = parts["revision"] or revision, [*_SETTINGS, "tokenizer.json", *graphs]
    models = _models_named(parts["model"])
    for model in models:
        if snapshot := hub.cached(model, revision, wanted):
            with suppress(InputError):
                return _files_in(snapshot, graphs, name, snapshot.name)
    for model in models[:-1]:
        with suppress(hub.UnknownModelError):
            return _downloaded(model, revision, wanted, graphs)
    return _downloaded(models[-1], revision, wanted, graphs)


def cached_revisions(name: str) -> list[str]:
    parts = _HUB_NAME.fullmatch(name)
    models = _models_named(parts["model"]) if parts else []
    return [revision for model in models for revision in hub.cached_revisions(model)]


def _models_named(name: str) -> list[str]:
    """sentence-transformers takes a name without an owner to be one of its own."""
    return [name] if "/" in name else [f"sentence-transformers/{name}", name]


def _downloaded(
    model: str, revision: str | None, wanted: list[str], graphs: list[str]
) -> EncoderFiles:
    snapshot = hub.download(model, revision, wanted)
    for graph in [snapshot / each for each in graphs if (snapshot / each).is_file()][:1]:
        if weights := EncoderFiles(snapshot, graph).weights:
            names = [file.relative_to(snapshot).as_posix() for file in weights]
            hub.download(model, snapshot.name, names)
    return _files_in(snapshot, graphs, model, snapshot.name)


def _files_in(
    folder: Path, graphs: list[str], name: str, revision: str | None = None
) -> EncoderFiles:
    graph = next((folder / each for each in graphs if (folder / each).is_file()), None)
    if graph is None:
        raise InputError(
            f"The encoder {name!r} has no ONNX file ({' or '.join(graphs)}). Name an ONNX export, "
            f"such as {EXAMPLE}."
        )
    files = EncoderFiles(folder, graph, revision)
    if missing := [file.name for file in [files.tokenizer, *files.weights] if not file.is_file()]:
        raise InputError(f"The encoder {name!r} lacks {listed(missing)}.")
    return files


def find_settings(files: EncoderFiles, name: str) -> EncoderSettings:
    """The model's own settings, or else those of the model that it was exported from."""
    folder = files.folder
    # A model's repository often repeats the tokenizer beside the graph, but not the settings.
    for near in [folder, folder.parent] if folder.name == "onnx" else [folder]:
        if (near / "modules.json").exists():
            return settings_in(near, name)
    original, cause = _read(folder / "config.json").get("_name_or_path") or "", ""
    try:
        folder = _folder_of(original) or folder
    except InputError as error:
        cause = f" {error}"
    settings = settings_in(folder, name)
    if not (folder / "modules.json").exists():
        warn(
            f"The encoder {name!r} does not say how it is to be run, so its vectors are averaged "
            f"over up to {settings.limit} word pieces and normalised. If it needs other settings, "
            f"put its sentence-transformers files, such as modules.json, beside it.{cause}"
        )
    return settings


def _folder_of(original: str) -> Path | None:
    if original and Path(original, "modules.json").exists():
        return Path(original)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", original):
        return None
    snapshot = hub.cached(original, None, _SETTINGS)
    if snapshot and (snapshot / "modules.json").exists():
        return snapshot
    return hub.download(original, None, _SETTINGS)


def settings_in(folder: Path, name: str) -> EncoderSettings:
    longest = min(
        _read(folder / "tokenizer_config.json").get("model_max_length") or 512,
        _read(folder / "config.json").get("max_position_embeddings") or 512,
    )
    modules = {each["type"].split(".")[-1]: each["path"] for each in _read(folder / "modules.json")}
    if not modules:
        return EncoderSettings(int(min(longest, _USUAL_LIMIT)))
    pooler = _read(folder / modules.get("Pooling", "") / "config.json")
    pooling = _poolings_in(pooler)
    unknown = modules.keys() - {"Transformer", "Pooling", "Normalize"}
    if unknown or pooling not in (["mean"], ["cls"], ["max"], ["lasttoken"]):
        raise InputError(
            f"The encoder {name!r} ends in steps that cannot be run here "
            f"({listed(sorted(unknown) or pooling)}). Choose another, or make its vectors with "
            "sentence-transformers and give those."
        )
    transformer = _read(folder / "sentence_bert_config.json")
    whole = _read(folder / "config_sentence_transformers.json")
    return EncoderSettings(
        limit=int(transformer.get("max_seq_length") or longest),
        pooling=pooling[0],
        normalises="Normalize" in modules,
        lowercases=transformer.get("do_lower_case", False),
        prompt=(whole.get("prompts") or {}).get(whole.get("default_prompt_name"), ""),
        pools_prompt=pooler.get("include_prompt", True),
    )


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
