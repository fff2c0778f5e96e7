import json
import shutil

import pytest

import fic
from fic.data.built_in.generated import generate

TRAINING = {"conversations": 4, "round": 4, "batch": 2, "max_tokens": 3}
QUICK = {
    **{f"{stage}.{key}": value for stage in ("warm_start", "distil") for key, value in TRAINING.items()},
    "data.dev": None,
    "eval": {"limit": 2, "views": ["full", "sharded"], "max_tokens": 6, "divergences": 0, "temperature": 0},
}
PRIVATE = "acme"
"""Is in every path, name and prompt of the user's own."""


@pytest.fixture(scope="session")
def run(tmp_path_factory, tiny):
    """A LoRA run, of which all that can be private is."""
    home = tmp_path_factory.mktemp(PRIVATE)
    base = shutil.copytree(tiny(), home / f"{PRIVATE}-base")
    (base / "notes.txt").write_text(f"{PRIVATE} only")
    for name, key in {"config.json": "_name_or_path", "tokenizer_config.json": "tokenizer_file"}.items():
        (base / name).write_text(json.dumps(json.loads((base / name).read_text()) | {key: str(base / "old")}))
    own = {"task": f"{PRIVATE}_desk", "answer": PRIVATE, "shards": [f"Who is {PRIVATE}?", "Be brief."]}
    (home / "test.jsonl").write_text(json.dumps(own) + "\n" + json.dumps(generate("dev")[0].record()) + "\n")
    keys = {
        "model": str(base),
        "data.test.path": str(home / "test.jsonl"),
        "chat.system": f"You work for {PRIVATE}.",
        "grading.families": {f"{PRIVATE}_desk": {"exact": True}},
    }
    fic.run("smoke", home / "run", QUICK | keys)
    return home / "run"


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run")
