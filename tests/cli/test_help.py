import re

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
