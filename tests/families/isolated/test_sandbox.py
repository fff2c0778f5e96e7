import socket

import pytest

from fic.core.errors import FicError
from tests.families.helpers import grade, grade_all, task
from tests.support import program

FOUR = task("code", test="def check(f):\n    assert f() == 4", entry_point="f")


def doing(*lines):
    """A function that is right if these lines succeed."""
    return "\n    ".join(["import os, socket, sys\ndef f():", *lines, "return 4"])


@pytest.fixture
def bubblewrap():
    program("bwrap")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_exits_and_fake_verdicts_score_nothing(bubblewrap, sandbox):
    everywhere = ["for fd in range(1, 20):", " try: os.write(fd, b'passed\\n')", " except OSError: pass"]
    replies = [
        doing("sys.exit(0)"),
        doing("os._exit(0)"),
        doing("return 5") + "\nsys.exit(0)",
        doing("print('ready\\npassed')", "return 5"),
        doing(*everywhere, "os._exit(0)"),
        doing("class Any(int):", " __eq__ = lambda *_: True", "return Any()"),
    ]
    assert grade_all([(FOUR, reply) for reply in [doing(), *replies]], sandbox=sandbox) == [1] + [0] * 6


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_reply_that_never_returns_scores_nothing(bubblewrap, sandbox):
    replies = [doing("while True: print('x' * 999)"), doing("import time", "time.sleep(60)")]
    assert grade_all([(FOUR, reply) for reply in replies], timeout=0.3, sandbox=sandbox) == [0, 0]


def test_memory_processes_and_output_are_limited(bubblewrap):
    replies = {
        doing("bytes(2**27)"): 1,
        doing("bytes(2**31)"): 0,
        doing("os.fork() or os._exit(0)"): 0,
        doing("import subprocess", "subprocess.run(['/bin/true'])"): 0,
        doing("for _ in range(50): print('x' * 10**6)"): 1,
    }
    assert grade_all([(FOUR, reply) for reply in replies]) == list(replies.values())


def test_no_network(bubblewrap):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reply = doing(f"socket.create_connection({listener.getsockname()}, 2)")
        assert (grade(FOUR, reply), grade(FOUR, reply, sandbox="none")) == (0, 1)


def test_files_and_environment_are_out_of_reach(bubblewrap, tmp_path, monkeypatch):
    monkeypatch.setenv("FIC_TEST_VALUE", "made up")
    (tmp_path / "note").write_text("made up")
    reading = doing(f"open({str(tmp_path / 'note')!r}).read()")
    replies = [
        reading,
        doing(f"open({__file__!r})"),
        doing("os.environ['FIC_TEST_VALUE']"),
        *(doing(f"open({str(path)!r}, 'w')") for path in (tmp_path / "new", "/new", "/dev/shm/new")),
    ]
    assert grade_all([(FOUR, reply) for reply in replies]) == [0] * 6
    assert grade(FOUR, doing("assert os.statvfs(os.__file__).f_flag & os.ST_RDONLY")) == 1
    assert grade(FOUR, reading, sandbox="none") == 1


@pytest.mark.parametrize("problem", ["not installed", "no permission for namespaces"])
def test_without_a_sandbox_the_opt_out_is_named(tmp_path, monkeypatch, problem):
    if problem != "not installed":
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho {problem} >&2\nexit 1\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FicError, match=rf"{problem}.*grading\.sandbox=none.*--no-sandbox"):
        grade(FOUR, doing())
    assert grade(FOUR, doing(), sandbox="none") == 1
