from xml.etree import ElementTree

from fic import Results
from tests.evaluation.report.support import row

NAME = "<script>a & b</script>"
RESULTS = Results(
    rows=[
        row(NAME, "sharded", "score", 0.5),
        row(NAME, "sharded", "score", 0.25, shards=3),
        row(NAME, "sharded", "score", 0.75, stage="trained"),
        row(NAME, "sharded", "recovery", None, stage="trained"),
        row("arc", "lm_eval", "acc", 0.4, reach=0, filter="none"),
    ]
)


def test_a_notebook_shows_each_metric_by_stage_and_names_stay_text():
    table = ElementTree.fromstring(RESULTS._repr_html_())
    assert [[cell.text or "" for cell in line] for line in table.iter("tr")] == [
        ["task", "view", "metric", "base", "trained"],
        [NAME, "sharded", "score", "0.500 [0.400, 0.600]", "0.750 [0.650, 0.850]"],
        [NAME, "sharded", "recovery", "", "undefined"],
        ["arc", "lm_eval", "acc, filter none", "0.400", ""],
    ]


def test_the_data_frame_has_every_row_and_a_column_for_each_breakdown():
    frame = RESULTS.to_pandas()
    assert len(frame) == 5 and frame.query("shards == 3").value.tolist() == [0.25]
    assert frame.value.isna().tolist() == [False, False, False, True, False]
    assert list(Results(rows=[]).to_pandas()) == list(frame)[:-2]
