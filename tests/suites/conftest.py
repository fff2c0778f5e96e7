import pytest


@pytest.fixture(autouse=True)
def _no_report(monkeypatch):
    """Drawing its plots takes longer than these audits do, and has tests of its own."""
    monkeypatch.setattr("fic.evaluation.evaluator.report", lambda folders: None)
