import shutil
import sqlite3
from contextlib import closing

import pytest

from fic.config.settings import Grading
from fic.core.errors import Fault, FicError
from fic.families import Families
from fic.families.reading.queries import read_query
from tests.families.helpers import fenced, grade, grade_all, label, published, task
from tests.support import data

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a #1" / "pets").mkdir(parents=True)
    with closing(sqlite3.connect(tmp_path / "a #1/pets/pets.sqlite")) as database, database:
        database.execute("CREATE TABLE pet (name, age)")
        database.executemany("INSERT INTO pet VALUES (?, ?)", [("Rex", 3), ("a;b", 1), ("Tom", 3)])
    return tmp_path / "a #1"


def pets(sql="SELECT name FROM pet"):
    return task("database", db_id="pets", reference_sql=sql)


def test_reference_queries_pass_and_mutants_fail():
    tasks = published("lost_in_conversation_database")
    queries = [(each, each.fields["reference_sql"].rstrip("; ")) for each in tasks]
    assert grade_all(queries, databases=data("spider")) == [1] * 107
    # Each loses its first row, or gains one where it had none.
    mutants = [
        (each, f"SELECT * FROM ({sql}) LIMIT -1 OFFSET 1" if _has_rows(each) else "SELECT 1 FROM (SELECT 1)")
        for each, sql in queries
    ]
    assert grade_all(mutants, databases=data("spider")) == [0] * 107


def _has_rows(task):
    path = data("spider/{0}/{0}.sqlite".format(task.fields["db_id"]))
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(task.fields["reference_sql"]).fetchone() is not None


@pytest.mark.parametrize(
    ("reference", "query", "score"),
    [
        ("SELECT name FROM pet", "SELECT name FROM pet ORDER BY age", 1),
        ("SELECT name FROM pet ORDER BY name", "SELECT name FROM pet", 0),
        ("SELECT name FROM (SELECT * FROM pet ORDER BY name)", "SELECT name FROM pet", 1),
        ("SELECT name FROM pet WHERE name != 'order by'", "SELECT name FROM pet ORDER BY age", 1),
        ("SELECT age FROM pet", "SELECT DISTINCT age FROM pet", 0),
        ("SELECT name, age FROM pet", "SELECT age, name FROM pet", 1),
        ("SELECT name FROM pet", "SELECT name, age FROM pet", 0),
        ("VALUES (1, 3), (2, 4)", "SELECT * FROM (VALUES (1, 4), (2, 3))", 0),
        ("SELECT 0.3, 3", "SELECT 0.1 + 0.2, 3.0 FROM pet LIMIT 1", 1),
        ("SELECT name FROM pet WHERE 0", "SELECT nothing FROM pet", 0),
    ],
)
def test_compares_rows(folder, reference, query, score):
    assert grade(pets(reference), query, databases=folder) == score


@pytest.mark.parametrize(
    "reply",
    [
        "```sql\n-- all; of them\nselect name from pet where name != ';';\n```\nAnything else?",
        "```sql\nSELECT age FROM pet\n```\nOr rather:\n```sql\nSELECT name FROM pet\n```\n```\nRex\n```",
        "To select them, use `SELECT name FROM pet` on the table.",
        "Here:\nSELECT name\nFROM pet\n\nThis lists them.",
        "```sql\nWITH p AS (SELECT * FROM pet) SELECT name FROM p",
    ],
)
def test_finds_the_query(folder, reply):
    assert (grade(pets(), reply, databases=folder), label(pets(), reply)) == (1, "answer_attempt")


def test_a_question_is_no_attempt():
    assert label(pets(), "Which columns should I SELECT from the table?") == "clarification"


def test_queries_change_nothing(folder):
    before = (folder / "pets/pets.sqlite").read_bytes()
    writes = ["DROP TABLE pet", "WITH x AS (SELECT 1) DELETE FROM pet", f"VACUUM INTO '{folder}/copy'"]
    assert grade_all([(pets(), f"```sql\n{sql}\n```") for sql in writes], databases=folder) == [0, 0, 0]
    assert (folder / "pets/pets.sqlite").read_bytes() == before
    assert [path.name for path in folder.rglob("*")] == ["pets", "pets.sqlite"]


def test_endless_and_enormous_queries_are_stopped(folder):
    queries = [f"{ENDLESS} SELECT {what} FROM n" for what in ("count(*)", "i", "zeroblob(999999999)")]
    assert grade_all([(pets(), sql) for sql in queries], databases=folder, timeout=0.3) == [0, 0, 0]


def test_a_broken_reference_is_a_fault(folder):
    with pytest.raises(Fault, match="no such table"):
        grade(pets("SELECT * FROM cat"), "SELECT name FROM pet", databases=folder)


def test_a_missing_database_names_the_flag(tmp_path):
    for databases in (None, tmp_path):
        with pytest.raises(FicError, match=r"'t1'.*pets/pets.sqlite.*--databases DIR"):
            grade(pets(), "", databases=databases)


@pytest.mark.parametrize(
    "reply",
    [
        "Query: select name from pet",
        "SELECT name\nFROM pet\nThis query lists them.",
        "<sql>select name from pet</sql>",
        "SELECT name FROM pet\n```",
        "The `SELECT` below does it:\n\nSELECT name FROM pet;",
        "Select the names from the table like so:\nSELECT name FROM pet;",
        "**SELECT name FROM pet**",
    ],
)
def test_a_query_in_prose_ends_where_the_prose_resumes(folder, reply):
    assert grade(pets(), reply, databases=folder) == 1


OLD, ALL = "SELECT name FROM pet WHERE age > (SELECT min(age) FROM pet)", "SELECT name FROM pet"


@pytest.mark.parametrize(
    ("parts", "meant"),
    [
        (["", OLD, "Here", "SELECT name", "picks the column."], OLD),
        (["", OLD, "The inner query finds the youngest:", "select min(age)\nfrom pet;"], OLD),
        (["", OLD, "Its shape:", "SELECT age FROM pet WHERE ..."], OLD),
        (["", OLD, "### Explanation\nFirst we take all pets:", "SELECT * FROM pet"], OLD),
        (["", OLD, "If you also want the age:", "SELECT name, age FROM pet"], OLD),
        (["", OLD, "A common mistake is:", "SELECT name FROM pet WHERE age > min(age)"], OLD),
        (["", f"{OLD};\n-- To verify:\nSELECT * FROM pet;"], OLD),
        (["Start with", ALL, "and filter:", OLD], OLD),
        (["", ALL, "Explanation: that is all of them. The full query:", OLD], OLD),
        (["", OLD, "Sorry, no filter is needed:", ALL], ALL),
        ([f"Use `{OLD}`. Here", "SELECT name", "picks the column."], OLD),
        ([f"`{ALL}` lists all, so you need `{OLD}`."], OLD),
        ([f"{OLD}\nExplanation:\n- {ALL} lists them"], OLD),
        ([f"Run {OLD}. It lists them."], OLD),
    ],
)
def test_an_explanation_does_not_replace_the_query(parts, meant):
    assert read_query(fenced(*parts, language="sql")).strip() == meant


def test_the_score_depends_on_the_databases_content_alone(folder, tmp_path):
    def depends(databases):
        return Families(Grading(databases=databases))["database"].depends_on(pets())

    before = depends(folder)
    assert depends(shutil.copytree(folder, tmp_path / "copy")) == before
    seen = {before}
    with closing(sqlite3.connect(folder / "pets/pets.sqlite", isolation_level=None)) as database:
        for change in ("UPDATE pet SET age = 4", "PRAGMA journal_mode = WAL", "UPDATE pet SET age = 5"):
            database.execute(change).fetchall()
            seen.add(depends(folder))
    assert len(seen) == 4
    assert Families(Grading())["math"].depends_on(task("math", answer=1)) is None
