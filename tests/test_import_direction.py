"""Imports run one way. Those inside functions and under TYPE_CHECKING count too."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MOST_FILES = 15

# A part may import only itself and those before it.
LAYERS = {
    "guided_topics": [
        "kernels", "core", "sharding", "storage", "files", "text", "codes", "report", "evaluation",
        "folder", "llm", "workbench", "cli",
    ],
    "gensim_drs": ["core", "lda", "triplets", "sklearn", "folder", "cli", "__main__"],
    "spacy_sltm": ["core", "component", "sklearn", "folder", "cli", "__main__"],
}  # fmt: skip

FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in LAYERS
    for path in (ROOT / package).rglob("*.py")
    if not path.read_bytes().startswith(b'"""Pickles of format')  # nothing may import these
}


def imports_of(path):
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield module if (module := f"{source}.{alias.name}") in FILES else source


IMPORTS = {module: set(imports_of(path)) - {module} for module, path in FILES.items()}


def imports_between(importer, imported):
    """The pairs of modules by which the one package imports from the other."""
    return [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others
        if f"{module}.".startswith(f"{importer}.") and f"{other}.".startswith(f"{imported}.")
    ]


def test_no_modules_import_each_other_in_a_cycle():
    TopologicalSorter(IMPORTS).prepare()  # its error lists the cycle


@pytest.mark.parametrize("package", LAYERS)
def test_a_part_imports_only_from_earlier_parts(package):
    parts = [f"{package}.{part}" for part in LAYERS[package]]
    found = {".".join(module.split(".")[:2]) for module in FILES if module.startswith(package)}
    assert found == {package, *parts}
    for place, part in enumerate(parts):
        for later in parts[place + 1 :]:
            assert not imports_between(part, later)


@pytest.mark.parametrize("plugin", ["gensim_drs", "spacy_sltm"])
def test_a_plugin_imports_the_common_package_and_nothing_imports_it(plugin):
    assert imports_between(plugin, "guided_topics")
    for other in LAYERS.keys() - {plugin}:
        assert not imports_between(other, plugin)


@pytest.mark.parametrize(
    ("core", "host"),
    [("gensim_drs.core", "gensim"), ("spacy_sltm.core", "spacy"), ("spacy_sltm.core", "thinc")],
)
def test_a_core_does_not_import_its_host(core, host):
    assert not imports_between(core, host)


def test_nothing_imports_a_module_that_is_kept_for_pickles():
    ours = {name for names in IMPORTS.values() for name in names if name.startswith(tuple(LAYERS))}
    assert not ours - FILES.keys()


def test_no_folder_is_crowded():
    sources = [*FILES.values(), *(ROOT / "cython_ext").rglob("*.pyx")]
    sizes = Counter(path.parent for path in sources if path.stem != "__init__")
    assert not {folder: size for folder, size in sizes.items() if size > MOST_FILES}
