"""The manual's pages, as code blocks, links and headings. docs/development.md gives the rules."""

import re
from dataclasses import dataclass
from pathlib import Path
from shutil import which

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
MARK = re.compile(r"<!-- (not run|needs|file): (.+?) -->\s*", re.DOTALL)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    marks: dict[str, str]

    @property
    def why_not_run(self) -> str | None:
        if "needs" in self.marks and not which(self.marks["needs"]):
            return f"needs {self.marks['needs']}"
        return self.marks.get("not run")


def tokens(page: Path) -> list[Token]:
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page: Path) -> list[Block]:
    found, before = [], ""
    for token in tokens(page):
        if token.type in ("fence", "code_block") and token.map:
            place = f"{page.relative_to(ROOT)}:{token.map[0] + 1}"
            found.append(Block(place, token.info.strip(), token.content, dict(MARK.findall(before))))
        before = token.content if token.type == "html_block" else ""
    return found


def links(page: Path) -> list[str]:
    inline = (child for token in tokens(page) for child in token.children or [])
    return [
        str(each.attrs.get("href") or each.attrs["src"])
        for each in inline
        if each.type in ("link_open", "image")
    ]


def anchors(page: Path) -> set[str]:
    """As GitHub derives them from the headings."""
    parsed = tokens(page)
    titles = (parsed[k + 1].content for k, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}
