import json
import re
import runpy
import shlex

import pytest

import fic
from fic.config.recipes import SHIPPED, read_recipe
from fic.evaluation.gates import METRICS
from tests.support import ROOT, manual


def test_the_table_of_keys_is_the_schemas():
    keys = runpy.run_path(str(ROOT / "docs/keys.py"))
    assert keys["PAGE"].read_text() == keys["page"](), "run: python docs/keys.py"


def test_every_metric_is_explained():
    text = (ROOT / "docs/metrics.md").read_text()
    assert [metric for metric in METRICS if f"`{metric}`" not in text] == []


def test_the_loss_on_the_page_is_the_examples():
    shown = re.search(r"```python\n(.*?)```", manual("extend.md", "A loss"), re.S)[1]
    assert set(shown.splitlines()) <= set((ROOT / "examples/loss.py").read_text().splitlines())


def test_the_index_links_every_page():
    linked = set(re.findall(r"\]\(([\w-]+\.md)\)", (ROOT / "docs/README.md").read_text()))
    assert linked == {page.name for page in ROOT.glob("docs/*.md")} - {"README.md"}


def test_the_recipe_on_the_page_loads(tmp_path):
    (path := tmp_path / "own.yaml").write_text(
        re.search(r"```yaml\n(.*?)```", manual("train.md", "Recipes"), re.S)[1]
    )
    assert read_recipe(path, {}).data.train[0].path == "support.csv"


def cells(table):
    head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return [dict(zip(head, row, strict=True)) for row in rows]


def quoted(page):
    """Each table that stands under the command that makes it from kept runs."""
    return re.findall(
        r"^fic (table \w+ eval/results/.*)\n(?:fic .*\n)*```\n\n((?:\|.*\n)+)", page.read_text(), re.M
    )


@pytest.mark.parametrize("page", ["README.md", "docs/results.md", "docs/audit-results.md"])
def test_quoted_tables_are_what_their_commands_print(page, cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    tables = quoted(ROOT / page)
    assert len(tables) == (ROOT / page).read_text().count("\nfic table ") > 0
    for command, table in tables:
        shown, printed = cells(table), re.search(r"(^\|.*\n)+", cli(*shlex.split(command)).out, re.M)[0]
        assert shown == [{column: row[column] for column in shown[0]} for row in cells(printed)]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    "path", sorted([*SHIPPED.glob("*.yaml"), *ROOT.glob("eval/results/**/recipe.yaml")]), ids=str
)
def test_every_recipe_loads_and_names_no_local_file(path):
    data = read_recipe(path, {}).data
    assert not any(source.path.startswith(("/", ".")) for source in data.train + data.test)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda p: p.name)
def test_a_notebook_holds_no_output_and_uses_the_public_api_alone(path):
    cells = [cell for cell in json.loads(path.read_text())["cells"] if cell["cell_type"] == "code"]
    assert not any(cell["outputs"] or cell["execution_count"] for cell in cells)
    code = "\n".join("".join(cell["source"]) for cell in cells)
    assert "from fic" not in code and set(re.findall(r"\bfic\.(\w+)", code)) <= set(fic.__all__)


@pytest.mark.parametrize("run", ["math", "math-3b", "quickstart", "e2e/seed-0", "find-distil-verify"])
def test_a_recipe_trains_as_its_kept_run_did(run):
    """Or else a change of a default has outdated the manual's figures."""
    shipped, kept = (
        read_recipe(r, {}) for r in (run.split("/")[0], ROOT / f"eval/results/{run}/recipe.yaml")
    )
    training = {"model", "lora", "warm_start", "distil"}
    assert shipped.model_dump(include=training) == kept.model_dump(include=training)
