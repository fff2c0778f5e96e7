"""Writing a Python function or program that passes a task's tests."""

import asyncio
import re
import zlib
from textwrap import dedent

from fic.core.errors import Fault
from fic.core.records import Label, Task
from fic.families.base import Family
from fic.families.code_tests import function_name, reads_stdin, tests_of
from fic.families.isolated import process, sandbox
from fic.families.reading.programs import Program, read_program
from fic.families.reading.replies import non_answer
from fic.families.reading.scripts import read_script


class Code(Family):
    def system(self, task: Task) -> str:
        if reads_stdin(task):
            return (
                "The user needs a Python program. When you answer, give the whole program in one ```python "
                "block. It should read from standard input and print its result to standard output."
            )
        return (
            "The user needs a Python function. When you answer, give the whole function, with its imports "
            "and helpers, in one ```python block. It should return its result, not print it."
        )

    def full(self, task: Task) -> str | None:
        fields = task.fields
        if statement := fields.get("question_content"):
            starter = fields.get("starter_code") or ""
            if reads_stdin(task) or not starter.strip():
                return str(statement)
            return f"{statement}\n\nStart from this code:\n```python\n{starter.rstrip()}\n```"
        if not fields.get("prompt"):
            return super().full(task)
        if fields.get("test_list"):
            return f"{fields['prompt']}\nFor example:\n{fields['test_list'][0]}"
        return f"Complete this function:\n```python\n{fields['prompt'].strip()}\n```"

    def check(self, task: Task) -> None:
        function_name(task)
        sandbox.command(self.grading.sandbox)

    def label(self, task: Task, reply: str) -> Label:
        return "answer_attempt" if _program(task, reply) else non_answer(reply)

    async def grade(self, task: Task, reply: str) -> float:
        program = _program(task, reply)
        if not program:
            return 0.0
        try:
            tests = await asyncio.to_thread(tests_of, task)
        except (ValueError, KeyError, TypeError, zlib.error) as error:
            raise Fault(f"the test cases of task '{task.task_id}' cannot be read: {error}") from error
        job = {
            "given": tests.given,
            "statements": program.statements,
            "script": reads_stdin(task),
            "cases": tests.cases,
            "candidates": program.candidates(tests.name),
            "name": tests.name,
            "setup": tests.setup,
            "tests": tests.source,
        }
        return float(await process.passes(sandbox.command(self.grading.sandbox), job, self.grading.timeout))


def _program(task: Task, reply: str) -> Program | None:
    """The reply's program. An indented reply may be only the body of the function that the prompt opens."""
    if reads_stdin(task):
        statements = read_script(reply)
        return Program(statements, [], []) if statements else None
    body = re.sub(r"\A\s*```\w*\n", "", reply).partition("```")[0]
    if task.fields.get("test") and body.lstrip("\n").startswith("  ") and "return" in body:
        stub = task.fields.get("prompt") or ""
        whole = read_program(f"```python\n{stub}\n{body}\n```")
        # An indented function is a whole answer, unless a statement at its own depth shows it to be a helper.
        if whole and re.search(r"(?m)^(?:return|if|for|while|try)\b", dedent(body)):
            return whole
    return read_program(reply)
