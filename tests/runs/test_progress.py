import io
import logging
from types import SimpleNamespace

from rich.console import Console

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


def test_a_terminal_shows_the_status_as_text_also_during_inner_work(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "console", Console(file=screen, force_terminal=True, width=80))
    with progress.Progress("updates", 9, left="left in the run") as bar:
        bar.advance(60, "[loss] 6.7")
        with progress.Progress("round", 2) as inner:
            screen.truncate(0)
            inner._bar.refresh()
            assert all(
                part in screen.getvalue() for part in ("0:01:00 left in the run", "[loss] 6.7", "round")
            )
