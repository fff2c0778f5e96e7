"""The page in Chromium."""

import random
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

import fic
from fic.core.counts import Count
from fic.core.records import user
from fic.evaluation.report import transcripts
from fic.runs.divergences import TokenDivergences, write_divergences
from tests.evaluation.report.support import right, run_folder, talk, trained
from tests.server import Server
from tests.support import program

pytestmark = pytest.mark.slow

MARKUP = "</script><b id=made>&amp;</b><!-- {{ 1 }} \"' <img src=data:,>"


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Opens the report on some folders. It must raise no error, and ask for nothing but itself."""
    chromium = program("chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        faults, asked = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: asked.append(request.url))

        @contextmanager
        def opened(*folders, width=1280):
            faults.clear()
            asked.clear()
            address = fic.report(folders, tmp_path_factory.mktemp("page") / "report.html").as_uri()
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(address)
            yield page
            assert not faults and [url for url in asked if not url.startswith("data:")] == [address]

        yield opened


def replies(page, side):
    return page.locator("#pair article").nth(side).locator(".assistant > .text")


def ids(page):
    return page.locator("#items button > span:first-child")


def test_an_item_stands_side_by_side_and_on_a_phone_one_above_the_other(visit, tmp_path):
    updates = [{"stage": "distil", "step": step, "distil": 1 / step} for step in (1, 2)]
    with visit(run_folder(tmp_path, trained(), updates=updates)) as page:
        expect(page.locator(".card").nth(1)).to_contain_text("Recovery0.88 [")
        assert page.locator(".changes").bounding_box()["y"] < 600
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
        page.locator("#items button").nth(20).click()
        for side, stage in enumerate(["base", "trained"]):
            expect(replies(page, side)).to_have_text([f"{stage} says {n} of item 20" for n in range(3)])
        expect(page.locator("#pair h3")).to_have_text(
            ["base, shardedscore 0.00", "trained, shardedscore 1.00"]
        )
        left, right = (replies(page, side).last.bounding_box() for side in (0, 1))
        assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]

        with page.expect_download() as saving:
            page.locator("#plot-stages a").click()
        assert saving.value.path().read_bytes() == fic.report(tmp_path, tmp_path / "a.svg").read_bytes()

        page.set_viewport_size({"width": 360, "height": 700})
        page.get_by_text("results", exact=True).click()
        left, right = (replies(page, side).last.bounding_box() for side in (0, 1))
        assert left["x"] == right["x"] and left["y"] < right["y"]
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_filters_find_what_a_plain_loop_finds(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "BLOCK_BYTES", 9000)
    rng = random.Random(0)
    items = {
        n: {
            "task": "code" if n < 50 else "math",
            "shards": rng.choice([2, 3]),
            "word": rng.choice(["Fig", "Yam"]),
        }
        | {stage: rng.choice([None, 0.5, 1.0]) for stage in ("base", "trained")}
        for n in range(120)
    }
    stored = [
        talk(
            stage,
            "sharded",
            n,
            i[stage],
            i["task"],
            [i["word"] if stage == "trained" else "Oat"],
            i["shards"],
        )
        for stage in ("base", "trained")
        for n, i in rng.sample(list(items.items()), len(items))
    ]
    tests = {
        "task": {"math": lambda i: i["task"] == "math"},
        "shards": {"2": lambda i: i["shards"] == 2},
        "outcome": {
            "higher on the right": lambda i: (i["trained"] or 0) > (i["base"] or 0),
            "lower on the right": lambda i: (i["trained"] or 0) < (i["base"] or 0),
            "the same": lambda i: i["trained"] == i["base"],
            "under 1 on the right": lambda i: i["trained"] != 1,
        },
        "mark": {"never answered": lambda i: None in (i["base"], i["trained"])},
        "text": {"fIG": lambda i: i["word"] == "Fig", "pear": lambda i: False},
    }
    with visit(run_folder(tmp_path, stored)) as page:
        for _ in range(2):
            page.get_by_role("button", name="Next").click()
        expect(ids(page)).to_have_text([str(n) for n in range(100, 120)])
        expect(page.get_by_role("button", name="Next")).to_be_disabled()
        chosen = {}
        for name, value in [(n, v) for n in tests for v in tests[n]][::-1] + [(n, "") for n in tests]:
            chosen[name], field = value, page.locator(f"[name={name}]")
            field.fill(value) if name == "text" else field.select_option(value)
            fitting = [n for n, i in items.items() if all(tests[k][v](i) for k, v in chosen.items() if v)]
            count = f"1–{min(50, len(fitting))} of {len(fitting)}" if fitting else "No item fits."
            expect(page.locator("#count")).to_have_text(count)
            expect(ids(page)).to_have_text([str(n) for n in fitting[:50]])


def test_text_stays_text(visit, tmp_path):
    said = talk("base", "sharded", MARKUP, 1.0, MARKUP, [MARKUP + "\ud800"])
    said.messages[0]["content"] = said.turns[0].reasoning = said.turns[0].notes[MARKUP] = MARKUP
    call = {"function": {"name": "call", "arguments": MARKUP}}
    said.messages.insert(0, {"role": "assistant", "content": None, "tool_calls": [call]})
    lost = talk("base", "full", MARKUP, 1.0, MARKUP, error=MARKUP)
    with visit(run_folder(tmp_path / "<b id=made>", [said, lost], provenance={"model": MARKUP})) as page:
        expect(replies(page, 1)).to_contain_text([f"call({MARKUP})", MARKUP])
        for place in ("header", "#items", "#pair .caveat", "#pair details", "#figures caption"):
            expect(page.locator(place)).to_contain_text(MARKUP)
        assert page.locator("#made, #transcripts img, header img").count() == 0


def test_tokens_are_as_dark_as_they_diverge(visit, tmp_path):
    stored = [talk("base", "sharded", item, 1.0, replies=["a é<i>"]) for item in range(3)]
    tokens = [("a", 0.0), (" ", 0.5), ("", 1.0), ("é", 2.0), ("<i>", 30.0)]
    turns = [TokenDivergences(teacher_view=[user("all at once")], tokens=tokens)]
    write_divergences(tmp_path, stored[2].key, stored[2].messages, turns)
    write_divergences(tmp_path, stored[1].key, [user("an earlier try")], turns)
    with visit(run_folder(tmp_path, stored)) as page:
        expect(ids(page)).to_have_text(["2", "0", "1"])
        spans = replies(page, 1).locator(".token")
        expect(spans).to_have_text(["a", " ", "é", "<i>"])
        titles = spans.evaluate_all("spans => spans.map(span => span.title)")
        assert titles == ["0.00 nats", "0.50 nats", "3.00 nats", "30.00 nats"]
        colours = spans.evaluate_all("spans => spans.map(span => getComputedStyle(span).backgroundColor)")
        alphas = [float([*colour[:-1].split(","), 1][3]) for colour in colours]
        assert 0 == alphas[0] < alphas[1] < alphas[2] < alphas[3] == 1
        expect(page.locator("#pair details").last).to_contain_text("user: all at once")
        ids(page).last.click()
        expect(page.locator("#scale")).to_be_hidden()


def test_a_suites_forms_are_paired(visit, tmp_path):
    forms = [
        ("full", "binary", None),
        ("full", "single_shot", 1.0),
        ("multi_turn", "positive", 0.0),
        ("multi_turn", "negative", None),
    ]
    stored = [
        talk(
            "base",
            view,
            "q",
            None,
            "mine",
            [form],
            None,
            form=form,
            counts=[Count("held", 1, 2), Count("score", score or 0, score is not None)],
        )
        for view, form, score in forms
    ]
    for conversation in stored:
        conversation.messages[0] = user(f"on {conversation.form}")
    with visit(run_folder(tmp_path, stored)) as page:
        expect(ids(page)).to_have_text(["q positive", "q negative", "q binary"])
        expect(page.locator("#pair h3")).to_have_text(
            ["base, full, single_shotscore 1.00", "base, multi_turn, positivescore 0.00"]
        )
        expect(page.locator("#items .quiet")).to_have_text(["on positive", "on negative", "on binary"])
        page.locator("[name=form]").select_option("negative")
        expect(page.locator("#pair article")).to_contain_text(["no such conversation", "held: 0.5"])


def test_each_suite_has_its_plots(visit, tmp_path):
    plots = {
        "stick-or-switch": ["survival-by-turn"],
        "reliability": ["constraint-by-length", "error_rate-by-kind"],
        "pivot": ["stale_context-by-position", "stale_context-by-difficulty"],
    }
    with Server(lambda _: "A") as server:
        for suite in plots:
            fic.audit(suite, server.spec, tmp_path / suite, "dev", {"eval.limit": 3})
    with visit(*(tmp_path / suite for suite in plots)) as page:
        for suite, names in plots.items():
            expect(page.locator("#runs")).to_contain_text(suite)
            for name in names:
                expect(page.locator(f"#plot-{suite}-{name} img")).to_be_visible()
        expect(page.locator("#pair h3")).to_contain_text(["switch: base, full", "switch: base, multi_turn"])


def test_several_runs_and_one_that_keeps_no_text(visit, tmp_path):
    old, new = (
        run_folder(tmp_path / name, right(4, base_full=4, base_sharded=n), finished=False)
        for name, n in (("old", 1), ("new", 3))
    )
    with visit(old, new, width=360) as page:
        expect(page.locator("#answer .caveat")).to_contain_text("old, new: This run is not finished.")
        expect(page.locator("#runs tbody tr")).to_contain_text(["0.25 [0.05, 0.70]", "0.75 [0.30, 0.95]"])
        expect(page.locator("#pair h3")).to_contain_text(["old: base, sharded", "new: base, sharded"])
        page.locator("[name=left]").select_option(label="new: base, full")
        expect(replies(page, 0)).to_have_text(["base says 0 of item 0"])
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    (old / "conversations.jsonl").unlink()
    with visit(old) as page:
        expect(page.locator("#status")).to_have_text("No conversation's text is stored here.")
        expect(page.locator(".lead")).to_contain_text("1.00 in one turn and 0.25 in conversation")
