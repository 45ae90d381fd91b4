"""A Griffe extension for three things in the public API that Griffe does not read by itself.

Every name in an `Args` section is still checked against the signature.
"""

import inspect
import re
from importlib import import_module
from typing import Any

import griffe

SHARED_ENTRY = re.compile(r"^    (\w+(?:, \w+)+):", re.MULTILINE)
SEE_NEXT = "See the next entry."


def made_on_import(module: griffe.Module, name: str) -> griffe.Function:
    """An env module's function, whose signature and docstring are put together when it is imported."""
    function = getattr(import_module(module.path), name)
    signature = inspect.signature(function)
    parameters = (
        griffe.Parameter(
            one.name,
            annotation=one.annotation,
            kind=griffe.ParameterKind[one.kind.name.lower()],
            default=None if one.default is one.empty else repr(one.default),
        )
        for one in signature.parameters.values()
    )
    made = griffe.Function(
        name, parameters=griffe.Parameters(*parameters), returns=signature.return_annotation
    )
    made.docstring = griffe.Docstring(
        function.__doc__,
        parent=made,
        parser=module.docstring.parser,
        parser_options=module.docstring.parser_options,
    )
    return made


def unpack_keywords(function: griffe.Function) -> None:
    """Replace `**options: Unpack[Keywords]` by the keywords, which the function's own docstring describes."""
    for packed in [one for one in function.parameters if str(one.annotation).startswith("Unpack[")]:
        del function.parameters[packed.name]
        keywords = function.modules_collection[packed.annotation.slice.canonical_path]
        for name, field in keywords.attributes.items():
            kind = griffe.ParameterKind.keyword_only
            function.parameters.add(
                griffe.Parameter(name, annotation=field.annotation, kind=kind, default="...")
            )


def read_shared_entries(docstring: griffe.Docstring) -> None:
    """Parse an entry such as "first, last: ..." as one for each name, and then show it as one again."""
    docstring.value, found = SHARED_ENTRY.subn(
        lambda entry: "    " + entry[1].replace(", ", f": {SEE_NEXT}\n    ") + ":", docstring.value
    )
    for section in docstring.parsed if found else ():
        if section.kind.value in ("parameters", "attributes"):
            for one, following in zip(section.value, section.value[1:], strict=False):
                if one.description == SEE_NEXT:
                    following.name = f"{one.name}, {following.name}"
                    following.annotation = one.annotation if one.annotation == following.annotation else None
                    following.value = None  # the signature has each default
            section.value = [one for one in section.value if one.description != SEE_NEXT]


def prepare_exports(module: griffe.Module) -> None:
    for name in map(str, module.exports or ()):
        if module.name.endswith("_v0"):
            module.set_member(name, made_on_import(module, name))
        exported = module[name]
        if exported.is_module:
            prepare_exports(exported)
            continue
        for one in [*(exported.functions.values() if exported.is_class else ()), exported]:
            if one.is_function:
                unpack_keywords(one)
            if one.docstring:
                read_shared_entries(one.docstring)


class PublicNames(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        for module in pkg.modules.values():
            prepare_exports(module)
