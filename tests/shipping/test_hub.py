"""`--push`, against an imitation of the hub on loopback. No other address can be reached from here."""

import base64
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import ModelCard, close_session, constants
from peft import PeftModel

import fic
from fic.runs.folder import earlier
from fic.shipping.hub import upload
from tests.shipping.conftest import PRIVATE
from tests.tiny import renderer, stock

TOKEN = "hf_not_a_real_token"


class Hub(ThreadingHTTPServer):
    """Holds one repository, me/model. `private` is None until it is made."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.private, self.files, self.blobs, self.received = None, {}, {}, b""

    def answer(self, path, body):
        if path == "/api/repos/create":
            if self.private is not None:
                return 409, {"url": f"{self.url}/me/model"}
            asked = json.loads(body)
            self.private = asked.get("private") or asked.get("visibility") == "private"
            return 200, {"url": f"{self.url}/me/model"}
        if path == "/api/models/me/model":
            card = self.files.get("README.md")
            tags = ModelCard(card.decode()).data.tags if card else []
            siblings = [{"rfilename": name} for name in [".gitattributes", *self.files]]
            return 200, {"id": "me/model", "private": self.private, "tags": tags, "siblings": siblings}
        if path.endswith("/preupload/main"):
            names = [file["path"] for file in json.loads(body)["files"]]
            modes = {name: "lfs" if name.endswith(".safetensors") else "regular" for name in names}
            return 200, {
                "files": [{"path": n, "uploadMode": m, "shouldIgnore": False} for n, m in modes.items()]
            }
        if path.endswith("/objects/batch"):
            blobs = json.loads(body)["objects"]
            return 200, {
                "objects": [
                    b | {"actions": {"upload": {"href": f"{self.url}/blob/{b['oid']}"}}} for b in blobs
                ]
            }
        if path.startswith("/blob/"):
            self.blobs[path.removeprefix("/blob/")] = body
            return 200, {}
        if path.endswith("/commit/main"):
            for line in map(json.loads, body.splitlines()[1:]):
                self.commit(line["key"], line["value"])
            return 200, {"commitUrl": f"{self.url}/me/model/commit/1", "commitOid": "1"}
        return (200 if path == "/api/validate-yaml" else 404), {}

    def commit(self, kind, file):
        if kind == "deletedFile":
            del self.files[file["path"]]
        else:
            content = self.blobs[file["oid"]] if kind == "lfsFile" else base64.b64decode(file["content"])
            self.files[file["path"]] = content

    def download(self, folder):
        folder.mkdir()
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        return folder


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received += body
        allowed = self.headers.get("Authorization") == f"Bearer {TOKEN}" or self.command == "PUT"
        status, answer = self.server.answer(self.path, body) if allowed else (401, {"error": "Wrong token."})
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text := json.dumps(answer).encode())))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    with Hub() as server:
        resolve = socket.getaddrinfo

        def only_the_imitation(host, port, *more, **options):
            if (host, port) != server.server_address:
                pytest.fail(f"{host}:{port} is not the imitation")
            return resolve(host, port, *more, **options)

        monkeypatch.setattr(socket, "getaddrinfo", only_the_imitation)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setenv("no_proxy", "*")
        close_session()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
        close_session()


def test_a_push_is_private_loads_and_holds_nothing_of_the_users(run, hub, tmp_path, cli):
    outcome = cli("export", run, "--out", tmp_path / "out", "--push", "me/model")
    assert outcome.code == 0 and f"{hub.url}/me/model" in outcome.err and hub.private is True
    assert "notes.txt is no part of a model" in outcome.err
    assert PRIVATE in (tmp_path / "out/config.json").read_text()
    sent = b"".join([hub.received, *hub.files.values()])
    assert PRIVATE.encode() not in sent and TOKEN.encode() not in sent
    assert hub.files["model.safetensors"] == (run / "model/model.safetensors").read_bytes()
    pulled = hub.download(tmp_path / "pulled")
    said = [{"role": "user", "content": "Hello."}]
    assert stock(pulled) and renderer(pulled).prompt(said) == renderer(run / "model").prompt(said)


def test_an_adapter_replaces_an_earlier_export_and_names_only_a_base_on_the_hub(run, hub, tmp_path):
    fic.export(run, tmp_path / "merged", push="me/model", public=True)
    hub.files["eval.md"] = b"Added by a colleague."
    out = fic.export(run, tmp_path / "adapter", adapter_only=True, push="me/model", public=True)
    assert hub.private is False and PRIVATE.encode() not in b"".join(hub.files.values())
    assert set(hub.files) == {"README.md", "adapter_config.json", "adapter_model.safetensors", "eval.md"}
    assert PeftModel.from_pretrained(stock(earlier(run)["model"]), hub.download(tmp_path / "pulled"))
    config = json.loads(hub.files["adapter_config.json"]) | {"base_model_name_or_path": "org/base"}
    (out / "adapter_config.json").write_text(json.dumps(config | {"revision": "abc"}))
    upload(out, "me/model", True)
    assert json.loads(hub.files["adapter_config.json"])["base_model_name_or_path"] == "org/base"


@pytest.mark.parametrize(
    ("private", "files", "public", "cause"),
    [
        (False, {}, False, "is public. Add --public"),
        (True, {}, True, "is private"),
        (True, {"config.json": b"{}"}, False, "files that fic did not write"),
    ],
)
def test_a_repository_that_is_not_as_asked_is_sent_no_file(run, hub, tmp_path, private, files, public, cause):
    hub.private, hub.files = private, dict(files)
    with pytest.raises(fic.FicError, match=cause):
        fic.export(run, tmp_path, adapter_only=True, push="me/model", public=public)
    assert hub.files == files and not hub.blobs


def test_after_a_refusal_the_same_command_uploads_the_folder_as_it_is(run, hub, tmp_path, cli, monkeypatch):
    command = ["export", run, "--out", tmp_path, "--adapter-only", "--push", "me/model"]
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    outcome = cli(*command)
    assert outcome.code == 2 and "HF_TOKEN" in outcome.err and "hf_wrong" not in outcome.err
    card = (tmp_path / "README.md").read_text().replace("tags:", "license: mit\ntags:")
    (tmp_path / "README.md").write_text(card)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert cli(*command).code == 0 and hub.files["README.md"] == card.encode()
