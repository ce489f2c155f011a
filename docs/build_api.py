"""Write api.md from the docstrings. `make docs` runs this, and a test fails if the page is out of date."""

import ast
import inspect
import re
from pathlib import Path

import hgaclus_bio as hb

PAGE = Path(__file__).with_name("api.md")
TOP_LEVEL = ["discover", "Study", "read", "HGAClus"]
NAMESPACES = ["workflows", "tl", "pp", "pl", "metrics", "datasets", "io", "r"]
SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def signature(name, member):
    """The call as it is written in the source, without annotations."""
    node = ast.parse(inspect.getsource(inspect.unwrap(member))).body[0]
    if isinstance(node, ast.ClassDef):
        node = next((item for item in node.body if getattr(item, "name", "") == "__init__"), None)
    if node is None:
        return name
    arguments = node.args
    arguments.args = [argument for argument in arguments.args if argument.arg != "self"]
    for argument in filter(None, [*arguments.args, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg]):
        argument.annotation = None
    return f"{name}({ast.unparse(arguments)})"


def markdown(text):
    """Turn numpy-style definition lists into bullets, and reStructuredText's code spans into Markdown's."""

    def bullet(match):
        term = match[1] if "`" in match[1] else f"`{match[1]}`"
        return f"- {term}: {' '.join(match[2].split())}\n"

    blocks = re.split(r"\n\n+", text.strip().replace("``", "`"))
    return "\n\n".join(
        f"```pycon\n{block}\n```"
        if block.startswith(">>>")
        else re.sub(r"^(\S.*)\n((?:    .*(?:\n|$))+)", bullet, block, flags=re.MULTILINE).rstrip()
        for block in blocks
    )


def entry(name, member):
    summary, *sections = SECTION.split(inspect.cleandoc(member.__doc__))
    parts = [f"### `{name}`", f"`{signature(name, member)}`", markdown(summary)]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        parts += [f"**{title}**", markdown(body)]
    return "\n\n".join(parts)


def page():
    spaces = {"Top level": {name: getattr(hb, name) for name in TOP_LEVEL}}
    for space in NAMESPACES:
        module = getattr(hb, space)
        spaces[space] = {
            f"{space}.{name}": getattr(module, name)
            for name in sorted(module.__all__)
            if name not in TOP_LEVEL and name != "Overview"
        }
    parts = [
        "# API",
        "Built from the docstrings by `make docs`. Names are relative to `import hgaclus_bio as hb`.",
    ]
    links = {
        space: ", ".join(f"[{name.split('.')[-1]}](#{name.replace('.', '').lower()})" for name in members)
        for space, members in spaces.items()
    }
    parts.append(
        "\n".join(
            ["| Namespace | Names |", "|---|---|", *(f"| {space} | {row} |" for space, row in links.items())]
        )
    )
    for space, members in spaces.items():
        parts += [f"## {space}", *(entry(name, member) for name, member in members.items())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
