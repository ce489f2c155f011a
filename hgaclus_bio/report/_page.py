"""An executed notebook as a page: its prose, tables and figures, without the code."""

from base64 import b64decode
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader
from markdown_it import MarkdownIt


def write_markdown(notebook: Any, path: Path) -> Path:
    """Write Markdown, with its figures as PNG files in ``figures`` beside it."""
    figures: list[Path] = []

    def store(png: str) -> str:
        figures.append(path.parent / "figures" / f"{path.stem}-{len(figures) + 1}.png")
        figures[-1].parent.mkdir(exist_ok=True)
        figures[-1].write_bytes(b64decode(png))
        return quote(f"figures/{figures[-1].name}")

    path.write_text(_markdown(notebook, store), encoding="utf-8")
    return path


def write_html(notebook: Any, path: Path) -> Path:
    """Write one self-contained page. Markup in the text stays text, and the page may load nothing."""
    figures: list[str] = []

    def store(png: str) -> str:
        figures.append(f"data:image/png;base64,{png}")
        return str(len(figures) - 1)

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.parse(_markdown(notebook, store))
    for token in (child for block in tokens for child in block.children or ()):
        target = str(token.attrs.get("src") or token.attrs.get("href"))
        if token.type == "image" and target.isdigit():
            token.attrs["src"] = figures[int(target)]
        elif token.type == "link_open" and target.endswith(".md") and "/" not in target:
            token.attrs["href"] = target.removesuffix(".md") + ".html"
    heading = next((tokens[at + 1].children for at, token in enumerate(tokens) if token.tag == "h1"), None)
    title = "".join(part.content for part in heading) if heading else path.stem
    body = parser.renderer.render(tokens, parser.options, {})
    template = Environment(loader=PackageLoader(__package__, "."), autoescape=True).get_template("page.html")
    path.write_text(template.render(title=title, body=body), encoding="utf-8")
    return path


def _markdown(notebook: Any, store: Callable[[str], str]) -> str:
    """Join the Markdown cells and the Markdown and PNG outputs. `store` gives an image its address."""
    blocks = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            if "image/png" in data:
                blocks.append(f"![{output.metadata.get('caption', '')}]({store(data['image/png'].strip())})")
            elif "text/markdown" in data:
                blocks.append(data["text/markdown"])
    return "\n\n".join(blocks) + "\n"
