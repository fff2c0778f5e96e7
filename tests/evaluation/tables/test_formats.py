"""Users' text stays text in every format."""

import csv
import io
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fic.evaluation.tables.definition import Column
from fic.evaluation.tables.formats import as_csv, latex, markdown
from fic.evaluation.tables.pooling import Figure
from fic.evaluation.tables.table import Table

PIECES = [*"\\`*_[]<>|&$~^{}#%=+-@\"',\n\r\t aé!()", "<b>", "&amp;", "](x)", r"\input{x}", "^^5c"]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join).filter(str.strip)
quick = settings(max_examples=150, derandomize=True, deadline=None)


def holding(text):
    figures = [[Figure(-0.05, -0.125, 0.0001, 9, 1, 0), None]]
    columns = [Column(title="Gain", unit="points"), Column(title="Not run")]
    return Table("Title", "Caption.", [{"model": text, "protocol": "P1"}], columns, figures, {"P1": {}}, [])


@quick
@given(texts)
def test_markdown_renders_the_text_itself(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown(holding(text)))
    cells = [tokens[place + 1].children for place, token in enumerate(tokens) if token.type == "td_open"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    shown = ["".join(part.content for part in cell) for cell in cells]
    assert shown == [" ".join(text.split()), "-5.0 [-12.5, +0.0]", ""]


@quick
@given(texts)
def test_csv_holds_the_text_and_no_formula(text):
    _, (model, _, *numbers) = csv.reader(io.StringIO(as_csv(holding(text)), newline=""))
    assert model in (text, f"'{text}") and not model.lstrip().startswith(tuple("=+-@"))
    assert numbers == ["-5.0", "-12.5", "0.01", "9", "0", *[""] * 5]


@quick
@given(texts)
def test_latex_holds_no_live_sign_of_the_text(text):
    row = latex(holding(text)).partition("\\midrule\n")[2].partition(" \\\\\n")[0]
    model, *figures = re.split(r"(?<!\\)&", row)
    assert figures == [r" $-$5.0 {\scriptsize [$-$12.5, +0.0]} ", " "]
    harmless = r"\\[&%$#_{}]|\\text(backslash|ascii(tilde|circum)|less|greater|bar)\{\}|\\texttt\{\\char34\}"
    assert not set(re.sub(harmless + r"|\{[-\[\]*`']\}", "", model)) & set("\\{}$&#^_%~[*\n")
