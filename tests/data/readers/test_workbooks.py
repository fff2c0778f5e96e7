from datetime import datetime, time

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from fic.data.readers import workbooks
from fic.data.readers.records import read_records
from tests.data.support import loaded, refusal, saved

HEADER = ["Question", "Answer"]


def book(folder, change=lambda sheet: None, **sheets):
    made = Workbook()
    for title, rows in sheets.items():
        sheet = made.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(sheet)
    made.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def test_cells_are_read_as_shown_but_not_rounded(tmp_path):
    cells = [
        (5, "General", "5"),
        (0.1 + 0.2, "General", "0.3"),
        (1e-7, "General", "0.0000001"),
        (1200.5, '#,##0.00 "%"', "1200.5"),
        (0.07, "0%", "7%"),
        (10, "000", "010"),
        (1.1, "0.00", "1.10"),
        (0.125, "0.0", "0.125"),
        ("010", "@", "010"),
        (True, "General", "TRUE"),
        ("#DIV/0!", "General", "#DIV/0!"),
        (datetime(2024, 2, 1), "dd/mm/yyyy", "2024-02-01"),
        (time(9, 30), "h:mm", "09:30"),
    ]

    def formatted(sheet):
        for row, (_, form, _) in enumerate(cells, 2):
            sheet.cell(row, 2).number_format = form

    path = book(tmp_path, formatted, data=[HEADER, *(["q", value] for value, _, _ in cells)])
    assert [record["answer"] for _, record in read_records(path)] == [shown for _, _, shown in cells]


def test_a_title_gaps_a_merged_cell_a_side_note_and_a_far_style(tmp_path, warned):
    def change(sheet):
        sheet.merge_cells("C4:C5")
        sheet["XFD1048576"].font = Font(bold=True)

    rows = [
        ["My sums"],
        [],
        [None, *HEADER],
        [None, "1+1?", 2, None, "check"],
        [None, "4/2?"],
        [None, "0/0?"],
    ]
    tasks = loaded(book(tmp_path, change, data=rows))
    assert [task.fields for task in tasks] == [{"question": q, "answer": "2"} for q in ("1+1?", "4/2?")]
    assert "row 4: 'check' is in a column without a name" in warned[0] and "blank (row 6)" in warned[1]


def test_which_sheet_is_read(tmp_path, warned):
    path = book(tmp_path, notes=[["Read me"]], dev=[HEADER, ["d", 1]])
    assert loaded(path)[0].fields["question"] == "d" and "'dev' is read, and not 'notes'" in warned[0]
    path = book(tmp_path, dev=[HEADER, ["d", 1]], test=[HEADER, ["t", 1]])
    assert f"several sheets: dev, test. Name one, as in '{path}:dev'" in refusal(path)
    assert loaded(f"{path}:test")[0].fields["question"] == "t"
    assert "Did you mean 'test'?" in refusal(f"{path}:tests")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "has no cells"),
        ([HEADER], "is empty"),
        ([HEADER, ["q", "=1+1"]], "B2 holds a formula that was never"),
    ],
)
def test_a_sheet_without_values_is_refused(tmp_path, rows, message):
    assert message in refusal(book(tmp_path, data=rows))


def test_a_bad_workbook_is_refused(tmp_path, monkeypatch):
    path = book(tmp_path, data=[HEADER, ["q", 1]])
    assert "cut short" in refusal(saved(tmp_path, path.read_bytes()[:-99], "torn.xlsx"))
    assert "Save it as XLSX or CSV" in refusal(saved(tmp_path, b"\xd0\xcf", "old.xls"))
    assert "no such file" in refusal(tmp_path / "absent.xlsx")
    monkeypatch.setattr(workbooks, "MAX_SIZE", 1000)
    assert "over the limit" in refusal(path)
