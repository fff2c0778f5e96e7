import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

import pytest

from fic.core.errors import FicError
from fic.data.built_in import public
from fic.data.built_in.public import DOWNLOADS, Download, fetch
from tests.data.support import loaded, refusal
from tests.support import ROOT, data, lines

BODY = b'{"question": "What is 2 + 2?", "answer": "4"}\n'


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FIC_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path


@pytest.fixture
def offer(monkeypatch):
    """Points the name `sums` at a route of a loopback server, and returns the list of its requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response({"/moved": 302, "/gone": 404}.get(self.path, 200))
            self.send_header("Location", "/whole")
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write({"/torn": BODY[:9], "/changed": BODY.upper()}.get(self.path, BODY))

        def log_message(self, *_):
            pass

    def point(route):
        url = f"http://127.0.0.1:{server.server_port}{route}"
        monkeypatch.setitem(
            DOWNLOADS, "sums", Download("sums/a.jsonl", url, hashlib.sha256(BODY).hexdigest())
        )
        return requests

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield point
        server.shutdown()


def test_a_file_is_downloaded_once(offer, cache):
    requests = offer("/moved")
    assert loaded("sums")[0].fields["answer"] == "4"
    assert fetch("sums") == cache / "sums" / "a.jsonl"
    assert requests == ["/moved", "/whole"]


@pytest.mark.parametrize(
    ("route", "cause"), [("/gone", "404"), ("/torn", "not be"), ("/changed", "checksum")]
)
def test_a_failed_download_leaves_nothing_and_gives_the_manual_step(offer, cache, route, cause):
    offer(route)
    with pytest.raises(FicError, match=f"{cause}.*save http.*{route} as {cache}/sums/a.jsonl"):
        fetch("sums")
    assert not list((cache / "sums").iterdir())


def test_a_damaged_copy_is_refused(offer):
    offer("/whole")
    fetch("sums").write_bytes(BODY * 2)
    assert "fails its checksum" in refusal("sums")


@pytest.mark.parametrize(
    ("name", "file"), [("gsm8k", "test"), ("gsm8k:test", "test"), ("gsm8k:train", "train")]
)
def test_gsm8k_saved_by_hand_passes_its_checksum(cache, name, file):
    (cache / "gsm8k").mkdir()
    for split in ("train", "test"):
        (cache / "gsm8k" / f"{split}.jsonl").symlink_to(data(f"gsm8k/{split}.jsonl"))
    assert fetch(name) == cache / "gsm8k" / f"{file}.jsonl"


def test_spider_is_a_manual_step(cache):
    with pytest.raises(FicError, match=f"by hand.*{cache}/spider/DB_ID"):
        fetch("spider")
    (cache / "spider" / "pets").mkdir(parents=True)
    (cache / "spider" / "pets" / "pets.sqlite").touch()
    assert fetch("spider") == cache / "spider"
    assert "no tasks" in refusal("spider")


def test_the_command_takes_the_name_of_a_data_set(offer, cache, cli):
    offer("/whole")
    assert cli("fetch", "sums").code == 0 and (cache / "sums/a.jsonl").read_bytes() == BODY


@pytest.mark.parametrize(("split", "count"), [("train", 596), ("dev", 104)])
def test_the_gsm8k_shards_belong_to_their_problems(cache, split, count):
    (cache / "gsm8k").mkdir()
    (cache / "gsm8k/train.jsonl").symlink_to(data("gsm8k/train.jsonl"))
    problems, tasks = lines(data("gsm8k/train.jsonl")), loaded(f"gsm8k-shards:{split}")
    assert [task.family for task in tasks] == ["math"] * count
    assert all(task.fields == problems[int(task.task_id)] and len(task.shards) > 1 for task in tasks)
    assert min(len(task.fields["question"].split()) for task in tasks) >= 26

    def words(text):
        return set(re.findall(r"\w{4,}|\d+", text.lower()))

    # A set of shards under the wrong row would share more words with the next task's problem.
    for task, other in pairwise(tasks):
        said = words(" ".join(shard.text for shard in task.shards))
        assert len(said & words(task.fields["question"])) >= len(said & words(other.fields["question"]))


def test_the_gsm8k_shards_share_no_problem_and_fetch_gets_theirs(cache, cli, monkeypatch):
    folder = ROOT / "fic/data/built_in/gsm8k"
    assert len({line["row"] for path in folder.glob("*.jsonl") for line in lines(path)}) == 700
    asked = []
    monkeypatch.setattr(public, "_download", lambda _, download, path: asked.append((download, path)))
    assert cli("fetch", "gsm8k-shards:dev").code == 0
    assert asked == [(DOWNLOADS["gsm8k:train"], cache / "gsm8k/train.jsonl")]
