"""A MkDocs hook that writes the API reference: a page for each module that has an `__all__`."""

import inspect
import shutil
import tempfile
from collections.abc import Iterator
from enum import Enum
from importlib import import_module
from pathlib import Path
from types import ModuleType

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = sorted(path.parent.name for path in ROOT.glob("*/__init__.py"))
COPY = tempfile.TemporaryDirectory()
PROMISE = "[Design](../design.md#what-stays-working) says which names and attributes are kept stable."


def public_modules(modules: list[ModuleType]) -> Iterator[ModuleType]:
    for module in modules:
        if hasattr(module, "__all__"):
            yield module
            exported = [getattr(module, name) for name in module.__all__]
            yield from public_modules([one for one in exported if inspect.ismodule(one)])


PAGES = {
    f"api/{module.__name__}.md": module
    for module in public_modules([import_module(f"fogstrike.{folder}") for folder in FOLDERS])
}


def entry(module: ModuleType, name: str) -> str:
    value = getattr(module, name)
    if inspect.ismodule(value):
        return f"## [{name}]({value.__name__}.md)\n\n{inspect.getdoc(value)}"
    options = {}
    if not callable(value):  # a constant has no docstring, and is shown for its value
        options = {"show_if_no_docstring": True}
    elif inspect.isclass(value) and issubclass(value, Enum):  # and so are these members, a line each
        options = {"show_if_no_docstring": True, "separate_signature": False, "show_labels": False}
    return f"::: {module.__name__}.{name}\n    options: {options}"


@event_priority(100)  # before mkdocstrings reads its paths
def on_config(config: MkDocsConfig) -> None:
    # The checkout is the package, and mkdocstrings finds a package by its folder's name.
    package = Path(COPY.name, "fogstrike")
    for folder in FOLDERS:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, package / folder, ignore=ignore, dirs_exist_ok=True)
    shutil.copy(ROOT / "__init__.py", package)
    config.plugins["mkdocstrings"].config.handlers["python"]["paths"] = [COPY.name]
    config.nav.append({"API reference": [{module.__name__: uri} for uri, module in PAGES.items()]})


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for uri, module in PAGES.items():
        entries = [entry(module, name) for name in module.__all__]
        content = "\n\n".join([f"# {module.__name__}", f"{inspect.getdoc(module)} {PROMISE}", *entries])
        files.append(File.generated(config, uri, content=content))
    return files
