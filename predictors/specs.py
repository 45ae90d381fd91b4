"""Predictors as people type them: `hsmm(grid=300, order=2)` and `my.module:MyBelief(speed=200)`."""

from __future__ import annotations

import ast
import hashlib
import importlib
import importlib.util
import os
import re
import sys
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from .._base.errors import InputError

_IMPORT_PATH = re.compile(r"(?P<module>[\w.]+|.+\.py):(?P<attribute>[^\W\d][\w.]*)")
_CALL = re.compile(r"(?P<target>.+\.py:[\w.]+|[\w.:-]+)\s*(?P<arguments>\(.*)", re.DOTALL)
_FILE_CALL = re.compile(r"(?P<target>.+?)\s*(?P<arguments>\(\s*\w+\s*=.*)", re.DOTALL)
_WORDS = {"true": True, "false": False}


def split_specs(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    specs, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth <= 0:
            specs.append("")
        else:
            specs[-1] += character
    return [spec.strip() for spec in specs if spec.strip()]


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Split a spec into its name and keyword arguments. Values are Python literals, or bare words."""
    call = _CALL.fullmatch(spec.strip()) or _FILE_CALL.fullmatch(spec.strip())
    if call is None:
        return spec.strip(), {}
    try:
        node = ast.parse(f"f{call['arguments']}", mode="eval").body
        if isinstance(node, ast.Call) and not node.args and all(word.arg for word in node.keywords):
            return call["target"], {str(word.arg): _value(word.value) for word in node.keywords}
    except (SyntaxError, ValueError, TypeError):
        pass
    raise InputError(
        f"Cannot read the arguments of {spec!r}. Write them as name(key=300, other='some text')."
    )


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.BinOp) and re.fullmatch(r"[a-z]\w*( - [a-z]\w*)+", words := ast.unparse(node)):
        return words.replace(" ", "")
    return _WORDS.get(node.id, node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)


def is_import_path(target: str) -> bool:
    return _IMPORT_PATH.fullmatch(target) is not None


def mentioned(spec: str) -> list[str]:
    """List the name in a spec, and those in its arguments: "hunter(belief='a.belief')" has two."""
    if os.path.exists(spec):
        return [spec]
    name, options = parse_spec(spec)
    return [
        name,
        *(inner for value in options.values() if isinstance(value, str) for inner in mentioned(value)),
    ]


def mentioned_files(spec: str) -> list[Path]:
    """List the files that using a spec would read."""
    names = (name.rpartition(":")[0] if is_import_path(name) else name for name in mentioned(spec))
    return [Path(name) for name in names if os.path.exists(name)]


def import_target(target: str) -> Any:
    """Import what "module:name" or "file.py:name" refers to, looking in the current folder too."""
    source, _, attribute = target.rpartition(":")
    file = Path(source) if source.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{source} does not exist. Check the path before the colon.")
    for folder in map(str, [file.resolve().parent, Path.cwd()] if file else [Path.cwd()]):
        if folder not in sys.path:
            sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        # Not `pkgutil.resolve_name`, which takes no file, nor a module whose name begins with a digit.
        module = _import_file(file.resolve()) if file else importlib.import_module(source)
    except (ImportError, SyntaxError, TypeError) as error:
        raise InputError(f"Cannot import {source}: {error}. Install it, or run from its folder.") from None
    try:
        return attrgetter(attribute)(module)
    except AttributeError:
        raise InputError(f"{source} defines no {attribute!r}. Check the name after the colon.") from None


def _import_file(path: Path) -> ModuleType:
    # Under its own name, other processes can unpickle its classes. But it must hide no other module.
    found = None if "." in path.stem else importlib.util.find_spec(path.stem)
    if found is not None and found.origin == str(path):
        return importlib.import_module(path.stem)
    name = f"_belief_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
