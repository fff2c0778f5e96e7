"""Runs a task's tests against a reply's function or program.

The reply lives in a child process that never holds the tests or the stream that carries the verdict. The
tests call it through a pipe and get plain data back, so nothing that it prints, patches or returns can pass
for a right answer. Arguments on the command line are folders to import from.
"""

import __future__

import atexit
import ctypes
import inspect
import json
import marshal
import math
import numbers
import os
import re
import resource
import signal
import struct
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from decimal import Decimal
from types import ModuleType
from typing import Any, BinaryIO, NoReturn

LARGEST_MESSAGE = 2**26
DECIMAL = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
SET_DUMPABLE, SET_SECCOMP, SET_NO_NEW_PRIVS = 4, 22, 38
# By machine: its audit number, and its calls that make a process, a thread or memory that no limit counts
# (clone, fork, vfork, shmget, msgget, semget, io_uring_setup, clone3).
FORBIDDEN_CALLS = {
    "x86_64": (0xC000003E, [56, 57, 58, 29, 68, 64, 425, 435]),
    "aarch64": (0xC00000B7, [220, 194, 186, 190, 425, 435]),
}


def main() -> None:
    sys.path += sys.argv[1:]
    prctl(SET_DUMPABLE, 0)  # so that the child cannot trace this process
    requests, answers = os.pipe(), os.pipe()
    if os.fork() == 0:
        try:
            os.close(requests[1])
            serve(os.fdopen(requests[0], "rb"), os.fdopen(answers[1], "wb"))
        finally:
            os._exit(0)
    os.close(requests[0])
    os.close(answers[1])
    examine(json.load(sys.stdin), os.fdopen(requests[1], "wb"), os.fdopen(answers[0], "rb"))


def examine(job: dict[str, Any], requests: BinaryIO, answers: BinaryIO) -> None:
    def candidate(*args: Any, **kwargs: Any) -> Any:
        if job["cases"]:
            signal.setitimer(signal.ITIMER_REAL, job["seconds"])
        send(requests, plain((args, kwargs)))
        return receive(answers)

    verdict = os.dup(1)
    send(requests, {key: value for key, value in job.items() if key not in ("setup", "tests", "cases")})
    receive(answers)  # the child is ready
    limit(resource.RLIMIT_AS, 2 * job["memory"])
    scope: dict[str, Any] = {"same": same, "same_output": same_output, "cases": job["cases"]}
    exec(job["setup"], scope)
    tests = compile(job["tests"], "tests", "exec")
    scope[job["name"]] = candidate
    os.write(verdict, b"ready\n")
    silence()
    signal.setitimer(signal.ITIMER_REAL, job["seconds"])
    send(requests, None)
    exec(tests, scope)
    os.write(verdict, b"passed\n")


def same(got: Any, expected: Any) -> bool:
    """Equality with a value that was stored as JSON, which has no tuples and rounds its floats."""
    if isinstance(expected, list) and isinstance(got, list | tuple):
        return len(got) == len(expected) and all(map(same, got, expected))
    if isinstance(expected, float) and isinstance(got, int | float):
        return math.isclose(got, expected, rel_tol=1e-6, abs_tol=1e-6)
    return got == expected


def same_output(got: str, expected: str, tolerance: float) -> bool:
    """Line by line and word by word. Numbers are compared by value, unless both are whole: 011 is not 11."""

    def equal(one: str, other: str) -> bool:
        if not all(re.fullmatch(DECIMAL, word) for word in (one, other)) or not set(".eE") & {*one, *other}:
            return one == other
        close = tolerance and math.isclose(float(one), float(other), rel_tol=tolerance, abs_tol=tolerance)
        return bool(close) or Decimal(one) == Decimal(other)

    lines, wanted = ([line.split() for line in text.strip().split("\n")] for text in (got, expected))
    return lines == wanted or (
        list(map(len, lines)) == list(map(len, wanted))
        and all(all(map(equal, *pair)) for pair in zip(lines, wanted, strict=True))
    )


def serve(requests: BinaryIO, answers: BinaryIO) -> None:
    silence()
    job = receive(requests)
    if job["script"]:
        serve_program(job, requests, answers)
    confine(job["in_all"], job["memory"])
    send(answers, None)
    receive(requests)  # the clock is running
    module = sys.modules["solution"] = ModuleType("solution")
    for statement in [*job["given"], *job["statements"]]:
        # A worked example that fails, waits for input or ends the program says nothing about the function.
        with suppress(Exception, SystemExit):
            exec(compile(statement, "reply", "exec", __future__.annotations.compiler_flag), vars(module))
    while True:
        args, kwargs = receive(requests)
        function = next(filter(None, (fitting(module, name, args, kwargs) for name in job["candidates"])))
        send(answers, plain(function(*args, **kwargs)))


def serve_program(job: dict[str, Any], requests: BinaryIO, answers: BinaryIO) -> NoReturn:
    """Answer each input with what the program prints. Only a new, confined process runs the reply's code."""
    import tempfile
    import threading

    module = ModuleType("__main__")
    vars(module).update(exit=sys.exit, quit=sys.exit)
    exec("\n".join(job["given"]), vars(module))
    # Contest programs start a thread only to get a deep stack. The sandbox allows none, so it runs in place.
    threading.Thread.start = lambda self: self.run()  # type: ignore[method-assign]
    threading.Thread.join = lambda self, timeout=None: None  # type: ignore[method-assign]
    limit(resource.RLIMIT_STACK, job["memory"] // 4)
    send(answers, None)
    receive(requests)  # the clock is running
    while True:
        (text,), _ = receive(requests)
        # A file and not a pipe, since fast readers ask for its size. The sandbox has no folder to write in.
        source = ctypes.CDLL(None).memfd_create(b"", 0) if sys.platform == "linux" else None
        with tempfile.TemporaryFile() if source is None else os.fdopen(source, "r+b") as file:
            file.write(text.encode())
            file.flush()
            file.seek(0)
            os.dup2(file.fileno(), 0)
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            os.dup2(writing, 1)
            for stream in (requests.fileno(), answers.fileno(), reading, writing):
                os.close(stream)
            run_program(job, module)
        os.close(writing)
        with os.fdopen(reading, "rb") as output:
            printed = output.read(LARGEST_MESSAGE).decode(errors="replace")
        send(answers, None if os.waitpid(child, 0)[1] else printed)


def run_program(job: dict[str, Any], module: ModuleType) -> NoReturn:
    try:
        confine(job["seconds"], job["memory"])
        sys.modules["__main__"] = module
        sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
        streams = [sys.stdout, sys.__stdout__]
        with suppress(SystemExit):
            source = "\n".join(job["statements"])
            exec(compile(source, "reply", "exec", __future__.annotations.compiler_flag), vars(module))
        # What the interpreter does as it ends, which buffered output relies on.
        atexit._run_exitfuncs()
        vars(module).clear()
        for stream in filter(None, [sys.stdout, *streams]):
            with suppress(ValueError, OSError):  # the program closed it
                stream.flush()
        os._exit(0)
    finally:
        os._exit(1)


def fitting(module: ModuleType, name: str, args: Any, kwargs: Any) -> Callable[..., Any] | None:
    """The function, or `Class.method` on a new instance, if it takes these arguments."""
    owner, _, attribute = name.rpartition(".")
    try:
        function = getattr(getattr(module, owner)() if owner else module, attribute)
        inspect.signature(function).bind(*args, **kwargs)
    except (AttributeError, TypeError):
        return None
    return function


def confine(seconds: float, memory: int) -> None:
    limit(resource.RLIMIT_AS, memory)
    limit(resource.RLIMIT_CPU, math.ceil(seconds) + 1)
    limit(resource.RLIMIT_NOFILE, 64)
    for kind in (resource.RLIMIT_NPROC, resource.RLIMIT_FSIZE, resource.RLIMIT_CORE):
        limit(kind, 0)
    if os.uname().machine in FORBIDDEN_CALLS:
        forbid(*FORBIDDEN_CALLS[os.uname().machine])


def forbid(architecture: int, calls: list[int]) -> None:
    """Install a seccomp filter, which unlike the limit on processes binds root too."""
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    allow, refuse, other_abi = 0x7FFF0000, 0x00050001, 0x40000000
    program = [(load, 0, 0, 4), (if_equal, 1, 0, architecture), (answer, 0, 0, refuse), (load, 0, 0, 0)]
    for test, call in [(if_at_least, other_abi), *((if_equal, call) for call in calls)]:
        program += [(test, 0, 1, call), (answer, 0, 0, refuse)]
    program.append((answer, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    prctl(SET_NO_NEW_PRIVS, 1)
    prctl(SET_SECCOMP, 2, ctypes.addressof(header))


def prctl(*arguments: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5]))


def limit(kind: int, value: int) -> None:
    with suppress(ValueError):  # the limit in force is lower already
        resource.setrlimit(kind, (value, value))


def silence() -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null, stream)


def plain(value: Any) -> Any:
    """The value in built-in types alone."""
    if value is None or type(value) in (bool, int, float, complex, str, bytes):
        return value
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, numbers.Number):
        return complex(value).real  # type: ignore[call-overload]
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    for kind, built_in in ((tuple, tuple), (frozenset, frozenset), (Set, set), (Iterable, list)):
        if isinstance(value, kind):
            return built_in(map(plain, value))
    return f"<{type(value).__name__}>" if value else None


def send(pipe: BinaryIO, value: Any) -> None:
    message = marshal.dumps(value)
    pipe.write(len(message).to_bytes(8) + message)
    pipe.flush()


def receive(pipe: BinaryIO) -> Any:
    return marshal.loads(pipe.read(min(int.from_bytes(pipe.read(8)), LARGEST_MESSAGE)))


if __name__ == "__main__":
    main()
