import json
import os
import sys
from dataclasses import dataclass

import pytest


def pytest_configure(config):
    """Workers share the cores, so their idle threads must sleep and not spin."""
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """No test meets the cache, or the runs that a user has left in the checkout."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("working"))
        patch.setenv("FIC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Makes a tiny random model of an architecture, with a chat template, and gives its folder."""
    from tests.tiny import make

    made = {}

    def folder(architecture="llama", template="plain", **config):
        key = json.dumps([architecture, template, config], sort_keys=True)
        if key not in made:
            made[key] = make(tmp_path_factory.mktemp(architecture), architecture, template, **config)
        return made[key]

    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the `fic` command in this process."""
    from fic.cli import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["fic", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
