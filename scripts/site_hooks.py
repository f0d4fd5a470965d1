"""Hooks for mkdocs, so that the same pages serve the site and a clone."""

import re
from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r"\[([^][]*)\]\((?!https?:|#)([^)#\s]+)(#[^)]*)?\)")


def on_files(files: Files, config: object) -> Files:
    for source, name in OUTSIDE.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown: str, page: object, **_: object) -> str:
    """Point links at the site's own pages. One to any other file of the clone keeps its text."""
    docs, place = ROOT / "docs", page.file

    def moved(link: re.Match[str]) -> str:
        target = (Path(place.abs_src_path).parent / link[2]).resolve()
        if target.parent == ROOT and target.name in OUTSIDE:
            target = docs / OUTSIDE[target.name]
        elif target.exists() and not target.is_relative_to(docs):
            return link[1]
        path = target.relative_to((docs / place.src_uri).parent, walk_up=True)
        return f"[{link[1]}]({path.as_posix()}{link[3] or ''})"

    return LINK.sub(moved, markdown)
