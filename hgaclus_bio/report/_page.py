"""An executed notebook as a page: its prose, tables and figures, without the code."""

import html
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader
from markdown_it import MarkdownIt

from ._blocks import escape

_SECTION = re.compile(r"^## (.*)", re.MULTILINE)
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def write_markdown(notebook: Any, path: Path) -> Path:
    """Write Markdown, with its figures as PNG files in ``figures`` beside it."""
    parts, blocks = list(_parts(notebook)), []
    for kind, content, about in parts:
        if kind == "figure":
            file = path.parent / "figures" / f"{path.stem}-{about['figure']}.png"
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(b64decode(content))
            caption = escape(about["caption"])
            content = (
                f"![{about['figure']}]({quote(f'figures/{file.name}')})\n\n**Figure {about['number']}.** "
                f"{caption}"
            )
        elif kind == "contents":
            content = "\n".join(f"- [{title}](#{_anchor(title)})" for title in _sections(parts))
        blocks.append(_fold(kind, about) or content)
    path.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    return path


def write_html(notebook: Any, path: Path) -> Path:
    """Write one self-contained page. Markup in the text stays text, and the page may load nothing."""
    parts, blocks = list(_parts(notebook)), []
    for kind, content, about in parts:
        if kind == "figure":
            caption, source = html.escape(about["caption"]), b64encode(content.encode()).decode()
            blocks.append(
                f'<figure><img src="data:image/svg+xml;base64,{source}" alt="{caption}">'
                f"<figcaption><b>Figure {about['number']}.</b> {caption}</figcaption></figure>"
            )
        elif kind == "contents":
            links = "".join(
                f'<li><a href="#{_anchor(title)}">{html.escape(title)}</a></li>' for title in _sections(parts)
            )
            blocks.append(f'<nav aria-label="Contents"><b>Contents</b><ol>{links}</ol></nav>')
        else:
            blocks.append(_fold(kind, about) or _rendered(content))
    body = "\n".join(blocks)
    title = html.unescape(heading[1]) if (heading := re.search(r"<h1>(.*?)</h1>", body)) else path.stem
    template = Environment(loader=PackageLoader(__package__, "."), autoescape=True).get_template("page.html")
    path.write_text(template.render(title=title, body=body), encoding="utf-8")
    return path


def _parts(notebook: Any) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The kind, content and metadata of each Markdown cell and each output that belongs on the page."""
    n_figures = 0
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield "text", cell.source, {}
        for output in cell.get("outputs", ()):
            data, about = output.get("data", {}), output.get("metadata", {})
            if "figure" in about:
                n_figures += 1
                yield "figure", data.get("image/svg+xml") or data["image/png"], {**about, "number": n_figures}
            elif "text/markdown" in data and about.get("part") != "caption":
                yield about.get("part", "text"), data["text/markdown"], about


def _rendered(text: str) -> str:
    tokens = _MARKDOWN.parse(text)
    for at, block in enumerate(tokens):
        if block.type == "heading_open" and block.tag == "h2":
            block.attrs["id"] = _anchor(tokens[at + 1].content)
        for token in block.children or ():
            if (
                token.type == "link_open"
                and (target := str(token.attrs["href"])).endswith(".md")
                and "/" not in target
            ):
                token.attrs["href"] = target.removesuffix(".md") + ".html"
    return _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})


def _fold(kind: str, about: dict[str, Any]) -> str:
    if kind == "fold":
        return f"<details><summary>{html.escape(' '.join(about['title'].split()))}</summary>"
    return "</details>" if kind == "end of fold" else ""


def _sections(parts: list[tuple[str, str, dict[str, Any]]]) -> list[str]:
    return [title for kind, content, _ in parts if kind == "text" for title in _SECTION.findall(content)]


def _anchor(title: str) -> str:
    """As git hosts make them."""
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
