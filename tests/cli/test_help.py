import re
import subprocess
import sys
import tomllib

import pytest
from typer.main import get_command

from fic.cli import app
from tests.support import ROOT


@pytest.mark.parametrize("command", [[], *([name] for name in get_command(app).commands)], ids=str)
def test_help_gives_flags_no_type(cli, command):
    outcome = cli(*command, "--help")
    assert outcome.code == 0 and "--help" in outcome.out and "<bool>" not in outcome.out


def test_no_message_installs_fic_from_pypi():
    paths = (ROOT / "fic").rglob("*.py")
    assert [path for path in paths if re.search(r"pip install \W?fic", path.read_text())] == []


def test_the_version_is_the_projects_and_needs_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "fic", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {"torch", "transformers", "datasets", "pandas"}
    assert (
        done.stdout == f"fic {tomllib.loads((ROOT / 'pyproject.toml').read_text())['project']['version']}\n"
    )
