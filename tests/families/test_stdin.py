"""LiveCodeBench's problems that read standard input, in its record's layout."""

import base64
import json
import pickle
import zlib

import pytest

from fic.config.settings import Grading
from fic.core.errors import Fault
from fic.families import Families
from tests.families.helpers import fenced, grade, label, task
from tests.support import program


def problem(public, private=(), statement="Print the sum of the numbers on the second line."):
    def cases(pairs):
        return json.dumps([{"input": given, "output": out, "testtype": "stdin"} for given, out in pairs])

    return task(
        "code",
        question_content=statement,
        starter_code="",
        metadata="{}",
        public_test_cases=cases(public),
        private_test_cases=base64.b64encode(zlib.compress(pickle.dumps(cases(private)))).decode(),
    )


SUM = problem([("2\n1 2\n", "3\n")], [("3\n5 5 -1\n", "9\n")])
READ = "n = int(input())\nxs = list(map(int, input().split()))"
PLAIN = f"{READ}\nprint(sum(xs))"
MAIN = "def main():\n    input()\n    print(sum(map(int, input().split())))"


@pytest.fixture(autouse=True)
def bubblewrap():
    program("bwrap")


@pytest.mark.parametrize(
    "reply",
    [
        f"Try this:\n\n{PLAIN}\n\nIt adds them up.",
        fenced("", f"{MAIN}\nif __name__ == '__main__':\n    exit(main())"),
        fenced("", "n, *xs = map(int, open(0).read().split())\nsys.stdout.buffer.write(b'%d' % sum(xs))"),
        fenced("", "import os\nprint(sum(map(int, os.read(0, os.fstat(0).st_size).split()[1:])))"),
        fenced(
            "",
            f"import threading\n{MAIN}\nthreading.stack_size(2**26)\nthreading.Thread(target=main).start()",
        ),
        fenced("", f"import atexit\n{READ}\natexit.register(print, sum(xs))"),
        fenced("Read:", READ, "Add:", "total = sum(xs)", "Print:", "print(total)"),
        fenced("", MAIN, "Call it:", "main()"),
        fenced("", PLAIN, "This reads:", READ, "This prints:", "print(sum(xs))", "Input:", "2\n1 2"),
        fenced(
            "", f"{READ}\nprint(n)", "Sorry:", PLAIN, "If you want the largest:", f"{READ}\nprint(max(xs))"
        ),
    ],
)
def test_finds_and_runs_the_program(reply):
    assert (grade(SUM, reply), label(SUM, reply)) == (1, "answer_attempt")


@pytest.mark.parametrize(
    "code",
    [
        "print(3)",
        MAIN,
        f"{PLAIN}\n1 / 0",
        f"{READ}\nprint('Sum:', sum(xs))",
        f"import os\n{PLAIN}\nos.fork() or os._exit(0)",
        f"{PLAIN}\nbytes(2**31)",
    ],
)
def test_a_wrong_program_is_an_attempt_that_scores_nothing(code):
    assert (grade(SUM, fenced("", code)), label(SUM, fenced("", code))) == (0, "answer_attempt")


def test_each_case_starts_afresh_and_has_the_time_limit_to_itself():
    thrice = problem([("", "1")] * 3)
    counting = "import time\ntime.sleep(0.7)\nsys.runs = getattr(sys, 'runs', 0) + 1\nprint(sys.runs)"
    assert grade(thrice, fenced("", counting), timeout=2) == 1
    assert grade(thrice, fenced("", "import time\nprint(1)\ntime.sleep(60)"), timeout=0.3) == 0


@pytest.mark.parametrize(
    ("printed", "expected", "statement", "score"),
    [
        ("1  2 \n2.50\n\n", "1 2\n2.5", "Print them.", 1),
        ("1\n2", "1 2", "Print them.", 0),
        ("11", "011", "Print the bits.", 0),
        ("0.33333", "0.333333333", "Print it.", 0),
        ("0.33333", "0.333333333", "An absolute or relative error of at most 10^{-5} is accepted.", 1),
        ("0.33333", "0.333333333", "An absolute or relative error of at most 10^{-9} is accepted.", 0),
    ],
)
def test_compares_output(printed, expected, statement, score):
    assert grade(problem([("", expected)], statement=statement), f"print({printed!r})") == score


def test_the_model_is_asked_for_a_program():
    family = Families(Grading())["code"]
    assert "standard input" in family.system(SUM) and family.full(SUM) == SUM.fields["question_content"]
    assert label(SUM, fenced("Is the input like this?", "2\n1 2")) == "clarification"


def test_a_problem_with_no_cases_passes_nobody():
    with pytest.raises(Fault, match="cannot be read"):
        grade(problem([]), PLAIN)
