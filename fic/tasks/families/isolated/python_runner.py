"""Runs a task's tests against a reply's function.

The reply lives in a child process that never holds the tests or the stream that carries the verdict. The
tests call it through a pipe and get plain data back, so nothing that it prints, patches or returns can pass
for a right answer. Arguments on the command line are folders to import from.
"""

import __future__

import ctypes
import inspect
import json
import marshal
import math
import numbers
import os
import resource
import signal
import struct
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from types import ModuleType
from typing import Any, BinaryIO

LARGEST_MESSAGE = 2**26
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
        send(requests, plain((args, kwargs)))
        return receive(answers)

    verdict = os.dup(1)
    send(requests, {key: job[key] for key in ("statements", "candidates", "seconds", "memory")})
    receive(answers)  # the child is confined
    limit(resource.RLIMIT_AS, 2 * job["memory"])
    scope: dict[str, Any] = {"same": same}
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


def serve(requests: BinaryIO, answers: BinaryIO) -> None:
    silence()
    job = receive(requests)
    confine(job["seconds"], job["memory"])
    send(answers, None)
    receive(requests)  # the clock is running
    module = sys.modules["solution"] = ModuleType("solution")
    for statement in job["statements"]:
        # A worked example that fails, or waits for input, says nothing about the function.
        with suppress(Exception):
            exec(compile(statement, "reply", "exec", __future__.annotations.compiler_flag), vars(module))
    while True:
        args, kwargs = receive(requests)
        function = next(filter(None, (fitting(module, name, args, kwargs) for name in job["candidates"])))
        send(answers, plain(function(*args, **kwargs)))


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
