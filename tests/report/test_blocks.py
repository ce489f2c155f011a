import html
import string

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hgaclus_bio import report


@settings(max_examples=300)
@given(st.text(string.punctuation + " \na1", min_size=1).filter(str.split))
@example("1. first")
@example("1.")
@example("- - -")
@example("__init__")
@example("&amp;")
def test_escaped_text_renders_as_itself_even_where_html_is_allowed(text):
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(report.escape(text))
    inner = rendered.removeprefix("<p>").removesuffix("</p>\n")
    assert "<" not in inner
    assert html.unescape(inner) == " ".join(text.split())
