import logging
from types import SimpleNamespace

from fic.runs import progress


def test_the_time_left_is_told_once_a_twentieth_is_done(monkeypatch, caplog):
    minutes = iter(range(0, 600, 60))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(minutes)))
    with caplog.at_level(logging.INFO, "fic"), progress.Progress("work", 50, done=10) as bar:
        bar.advance()
        bar.advance()
    assert caplog.messages == [
        "work: 11 of 50, under way",
        "work: 12 of 50, about 0:38:00 left",
        "work: 2 in 0:03:00",
    ]


def test_the_count_never_passes_the_total(monkeypatch, caplog):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", -1)
    with caplog.at_level(logging.INFO, "fic"), progress.Progress("work", 1) as bar:
        bar.advance()
        bar.advance()
    assert caplog.messages[1] == "work: 2 of 2, about 0:00:00 left"
