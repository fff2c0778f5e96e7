import re
import runpy
from pathlib import Path

import pytest

from fic.evaluation.gates import METRICS
from fic.stages.recipes import SHIPPED, read_recipe

ROOT = Path(__file__).parents[1]


def test_the_table_of_keys_is_the_schemas():
    keys = runpy.run_path(str(ROOT / "docs/keys.py"))
    assert keys["PAGE"].read_text() == keys["page"](), "run: python docs/keys.py"


def test_every_metric_is_explained():
    text = (ROOT / "docs/metrics.md").read_text()
    assert [metric for metric in METRICS if f"`{metric}`" not in text] == []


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
