"""The manual's snippets and tutorials run, its commands exist, and its links lead somewhere.

On every page, the `python` blocks run in order, and one that begins with `# NAME.py` is saved as that file.
A tutorial's `sh` blocks run too, and each block must print what the `text` block after it shows, or nothing
if there is none. Numbers may differ, and `...` stands for any text.
"""

import doctest
import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest
from typer.main import get_command

from fogstrike.cli import main
from fogstrike.cli._app import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIALS = [page for page in PAGES if page.parent.name == "tutorials"]


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def steps(page):
    """The language and the code of each block to run, and the output that is shown for it."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [
        (language, code, after if kind == "text" else "")
        for (language, code), (kind, after) in zip(blocks, [*blocks[1:], ("", "")], strict=False)
        if language == "python" or (page in TUTORIALS and language != "text")
    ]


def run_step(language, code, module):
    if language == "sh":
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "fogstrike" and main(arguments) == 0, line
    elif file := re.match(r"# (\w+\.py)\n", code):
        Path(file[1]).write_text(code, encoding="utf-8")
    else:
        exec(compile(code, "the manual", "exec"), vars(module))


def same_shape(shown, printed):
    """Whether they agree, but for numbers, spacing and the length of a table's rule."""
    masked = (re.sub(r"[-+]?\d+(?:[.,]\d+)*|─+", "#", text) for text in (shown, printed))
    return doctest.OutputChecker().check_output(*masked, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)


def test_output_is_compared_by_its_shape():
    shown = "Wins  5% (-1.5 to 9)\n───\nVerdict: ...\n"
    assert same_shape(shown, "Wins 62% (+3 to 1,200)\n─────\nVerdict: close\n")
    assert not same_shape(shown, "Wins 62%\n───\nVerdict: close\n")
    assert not same_shape(shown, "Loses 5% (-1.5 to 9)\n───\nVerdict: close\n")
    assert not same_shape("", "a line that the page does not show\n")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if steps(page)], ids=name_of)
def test_a_pages_steps_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module = ModuleType("snippets")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for language, code, shown in steps(page):
        run_step(language, code, module)
        printed = capsys.readouterr().out
        assert page not in TUTORIALS or same_shape(shown, printed), f"{code}\nprinted:\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_and_their_flags_exist(page):
    text, root = page.read_text(encoding="utf-8").replace("\\\n", " "), get_command(build_app())
    for line in re.findall(r"(?:^ *|`)fogstrike ((?:[a-z][^`\n#|<>]*))", text, re.MULTILINE):
        words, command = shlex.split(line.replace("'", "")), root
        while hasattr(command, "commands") and words:
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        assert {word.split("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= flags | {"--help"}, (
            line
        )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_source_files_that_a_page_names_exist(page):
    folders = "|".join(path.parent.name for path in ROOT.glob("*/__init__.py"))
    named = re.findall(rf"`((?:{folders})/[\w/.]*)`", page.read_text(encoding="utf-8"))
    assert [path for path in named if not (ROOT / path).exists()] == []
