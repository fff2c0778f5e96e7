"""Writing an SQLite query that returns the reference query's rows."""

import hashlib
import re
import sys
from functools import cache
from pathlib import Path

from fic.core.records import Label, Task
from fic.core.seeds import digest
from fic.families.base import Family, require, unfit
from fic.families.isolated import process
from fic.families.reading.queries import masked, read_query
from fic.families.reading.replies import non_answer

_RUNNER = [sys.executable, "-I", "-S", str(Path(process.__file__).with_name("sql_runner.py"))]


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
        return "answer_attempt" if read_query(reply) else non_answer(reply)

    async def grade(self, task: Task, reply: str) -> float:
        query, reference = read_query(reply), task.fields["reference_sql"]
        if not query:
            return 0.0
        job = {
            "database": self._database(task).resolve().as_uri(),
            "reference": reference,
            "ordered": _ordered(reference),
            "query": query,
        }
        return float(await process.passes(_RUNNER, job, self.grading.timeout))

    def depends_on(self, task: Task) -> str:
        require(task, "db_id")
        path = self._database(task).resolve()
        # What was last written may still be in the write-ahead log. A reader leaves an empty one behind.
        files = [(file, file.stat()) for file in (path, Path(f"{path}-wal")) if file.exists()]
        return digest(
            [_content(file, stat.st_size, stat.st_ctime_ns) for file, stat in files if stat.st_size]
        )

    def _database(self, task: Task) -> Path:
        name = str(task.fields["db_id"])
        fix = f"Give the folder that holds {name}/{name}.sqlite with --databases DIR (grading.databases)"
        if self.grading.databases is None:
            raise unfit(task, f"needs a database. {fix}")
        path = self.grading.databases.expanduser() / name / f"{name}.sqlite"
        if not path.is_file():
            raise unfit(task, f"needs {path}, which does not exist. {fix}")
        return path


@cache
def _content(file: Path, *version: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _ordered(sql: str) -> bool:
    """Whether the outermost query has ORDER BY; one in a subquery promises no order."""
    depth = 0
    for token in re.findall(r"[()]|\border\s+by\b", masked(sql), re.I):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if depth == 0 and token != ")":
            return True
    return False
