"""Writing an SQLite query that returns the reference query's rows."""

import re
import sys
from itertools import islice
from pathlib import Path

from fic.core.records import Label, Task
from fic.tasks.families.base import Family, require, unfit
from fic.tasks.families.isolated import process
from fic.tasks.families.replies import code_blocks, non_answer, visible

_RUNNER = [sys.executable, "-I", "-S", str(Path(process.__file__).with_name("sql_runner.py"))]
_OPAQUE = re.compile(r"""'[^']*'?|"[^"]*"?|`[^`]*`?|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.S)
_QUERY = r"(?:SELECT\b|WITH\s{1,9}(?:RECURSIVE\s{1,9})?\w{1,99}\s{0,9}(?:\(|AS\b))"
# In prose, "select" starts a query only in capitals, at the start of a line, or after a colon or markup.
_QUERY_IN_PROSE = re.compile(rf"\b{_QUERY}|(?:^ {{0,9}}|(?<=[`>*])|(?<=: ))(?i:{_QUERY})", re.M)
_CLAUSE = r"[\s(]|(?i:select|from|where|join|inner|left|group|order|having|limit|union|intersect|except)\b"
_END_IN_PROSE = re.compile(rf"\n\n(?!{_CLAUSE})|\n(?!{_CLAUSE})(?=[A-Z][a-z]+ [a-z]+ [a-z])|```|</|\*\*")
_LEAD_IN = re.compile(r"(?i:select the )|.*\?\s*\Z", re.S)
_MOST_STARTS = 20


class Database(Family):
    def system(self, task: Task) -> str:
        return (
            "The user needs an SQLite query on the database below. When you answer, give one query in a "
            f"```sql block, and select only the columns asked for.\n\n{task.fields.get('schema_sql', '')}"
        )

    def full(self, task: Task) -> str | None:
        return task.fields.get("fully_specified_question") or super().full(task)

    def check(self, task: Task) -> None:
        require(task, "reference_sql", "db_id")
        self._database(task)

    def label(self, task: Task, reply: str) -> Label:
        return "answer_attempt" if _query(reply) else non_answer(reply)

    async def grade(self, task: Task, reply: str) -> float:
        query, reference = _query(reply), task.fields["reference_sql"]
        if not query:
            return 0.0
        job = {
            "database": self._database(task).resolve().as_uri(),
            "reference": reference,
            "ordered": _ordered(reference),
            "query": query,
        }
        return float(await process.passes(_RUNNER, job, self.grading.timeout))

    def _database(self, task: Task) -> Path:
        name = str(task.fields["db_id"])
        fix = f"Give the folder that holds {name}/{name}.sqlite with --databases DIR (grading.databases)"
        if self.grading.databases is None:
            raise unfit(task, f"needs a database. {fix}")
        path = self.grading.databases.expanduser() / name / f"{name}.sqlite"
        if not path.is_file():
            raise unfit(task, f"needs {path}, which does not exist. {fix}")
        return path


def _query(reply: str) -> str | None:
    """The last query in a code block; with no such block, the first in the text."""
    text = visible(reply)
    for block in reversed(code_blocks(text)):
        for statement in reversed(_statements(block)):
            if re.match(_QUERY, _masked(statement).lstrip(), re.I):
                return statement
    for start in islice(_QUERY_IN_PROSE.finditer(text), _MOST_STARTS):
        rest = text[start.start() :]
        inline = text[: start.start()].endswith("`")
        query = _statements(rest.partition("`")[0] if inline else _END_IN_PROSE.split(rest)[0])[0]
        if re.search(r"\bfrom\b", query, re.I) and not _LEAD_IN.match(query):
            return query
    return None


def _masked(sql: str) -> str:
    """The text with its strings, quoted names and comments blanked."""
    return _OPAQUE.sub(lambda match: " " * len(match[0]), sql)


def _statements(sql: str) -> list[str]:
    return [sql[slice(*match.span())] for match in re.finditer("[^;]+", _masked(sql))]


def _ordered(sql: str) -> bool:
    """Whether the outermost query has ORDER BY; one in a subquery promises no order."""
    depth = 0
    for token in re.findall(r"[()]|\border\s+by\b", _masked(sql), re.I):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if depth == 0 and token != ")":
            return True
    return False
