"""Runs that are killed, or whose disk fills, at a chosen file operation in their folder."""

import itertools
import json
import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import fic

OPERATIONS = ("open", "os.rename", "os.remove", "os.rmdir", "os.mkdir")


def watch(folder, action):
    """Call `action` with the number and path of each operation in the folder, just before it."""
    numbers = itertools.count()

    def hook(event, arguments):
        if event in OPERATIONS and str(arguments[0]).startswith(f"{folder}/"):
            action(next(numbers), str(Path(arguments[0]).relative_to(folder)))

    sys.addaudithook(hook)


def unbroken(folder, keys, listing):
    paths = []
    watch(folder, lambda _, path: paths.append(path))
    fic.run("smoke", folder, keys)
    listing.write_text(json.dumps(paths))


def killed(folder, keys, moment, delay):
    """With a `delay`, the kill comes in the midst of whatever follows."""

    def act(number, _):
        if number == moment:
            timer = threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL])
            timer.start()
            if not delay:
                timer.join()

    watch(folder, act)
    fic.run("smoke", folder, keys)


def filled(disk, keys, parts, kept):
    """Fill `disk` just before each file whose path holds one of `parts`; make room, and run again."""
    folder, ballast, due = Path(disk, "run"), Path(disk, "ballast"), []

    def act(_, path):
        if due and due[0] in path:
            due.clear()
            with suppress(OSError), ballast.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(4096))

    watch(folder, act)
    for part in parts:
        due.append(part)
        try:
            fic.run("smoke", folder, keys)
        except fic.FicError as error:
            assert "The disk is full" in str(error), error
        else:
            raise AssertionError(f"the disk did not fill at {part}")
        ballast.unlink()
    fic.run("smoke", folder, keys)
    shutil.copytree(folder, kept)


if __name__ == "__main__":
    filled(*json.loads(sys.argv[1]))
