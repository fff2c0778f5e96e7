#!/usr/bin/env bash
# Installs fic and its pinned dependencies in .venv, once, and runs the given command there:
#   ./setup.sh fic run quickstart
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
venv=$root/.venv
wanted=$(cat "$root/constraints.txt" "$root/pyproject.toml" <(echo "$root") | cksum)
if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted" ]; then
  "${PYTHON:-python3}" -m venv "$venv"
  "$venv/bin/python" -m pip install --constraint "$root/constraints.txt" --editable "$root[dev]" >&2
  echo "$wanted" > "$venv/installed"
fi
PATH=$venv/bin:$PATH exec "${@:-true}"
