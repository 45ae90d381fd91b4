"""A MkDocs hook that brings into the site every file outside docs/ that a page links to.

Pages link to the rest of the checkout by relative paths, which work on GitHub. In the site, such a file
becomes a page under `checkout/`: Markdown as it is, source as a listing, and a folder as a list of its files.
A link to nothing is left alone, for MkDocs to report.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent
IMAGES = {".gif", ".jpg", ".png", ".svg"}
# A fenced block, which is skipped, or the path of a relative link.
LINK = re.compile(r"^(?P<fence>`{3,}).*?^(?P=fence)|(?<=\]\()(?!\w+:)(?P<path>[^)#\s]+)", re.M | re.S)


def site_uri(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    uri = f"checkout/{path.relative_to(ROOT).as_posix()}"
    return uri if path.suffix in {".md", *IMAGES} else f"{uri}.md"


def as_markdown(path: Path) -> str:
    title = f"# {path.relative_to(ROOT).as_posix()}\n\n"
    if path.is_dir():
        names = sorted(one.name for one in path.iterdir() if one.is_file() and one.name[0] != ".")
        return title + "".join(f"- [{name}]({path.name}/{name})\n" for name in names)
    text = path.read_text(encoding="utf-8")
    return text if path.suffix == ".md" else f"{title}`````{path.suffix[1:]}\n{text}\n`````\n"


def relinked(path: Path, linked: list[Path]) -> str:
    """The page for `path`, with its links as the site needs them. Their targets are added to `linked`."""

    def replace(link: re.Match[str]) -> str:
        target = link["path"] and (path.parent / link["path"]).resolve()
        if not (target and target.exists() and target.is_relative_to(ROOT)):
            return link[0]
        linked.append(target)
        return posixpath.relpath(site_uri(target), posixpath.dirname(site_uri(path)) or ".")

    return LINK.sub(replace, as_markdown(path))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    linked: list[Path] = []
    for page in files.documentation_pages():
        if not page.generated_by:
            page.content_string = relinked(DOCS / page.src_uri, linked)
    for path in linked:  # which grows, as the new pages have links of their own
        if not path.is_relative_to(DOCS) and site_uri(path) not in files.src_uris:
            content = path.read_bytes() if path.suffix in IMAGES else relinked(path, linked)
            files.append(
                File.generated(config, site_uri(path), content=content, inclusion=InclusionLevel.NOT_IN_NAV)
            )
    return files
