"""The servers that a recipe names: started, awaited, watched and stopped."""

import json
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from fic.cluster import gpus
from fic.cluster.processes import POLL_SECONDS, ending, free_port, started
from fic.config.cluster import Server
from fic.core.errors import FicError
from fic.runs.distributed import heed_stop
from fic.runs.progress import log


@dataclass(frozen=True)
class Running:
    name: str
    process: subprocess.Popen[bytes]
    host: str
    port: int
    log: Path

    def answers(self, client: httpx.Client) -> bool:
        """Any status under 500 will do, as one that wants a key is up. llama.cpp says 503 while it loads."""
        try:
            url = httpx.URL(scheme="http", host=self.host, port=self.port, path="/v1/models")
            return client.get(url).status_code < 500
        except httpx.TransportError:
            return False

    def failure(self, what: str) -> FicError:
        with self.log.open(encoding="utf-8", errors="replace") as lines:
            last = "".join(deque(lines, 15)).rstrip()
        shown = f"ends:\n{last}" if last else "is empty."
        return FicError(f"The server {self.name} {what}. {self.log} {shown}")

    def check(self) -> None:
        if (code := self.process.poll()) is not None:
            raise self.failure(ending(code))


@contextmanager
def serving(servers: Mapping[str, Server], host: str, folder: Path) -> Iterator[list[Running]]:
    """All start at once, each on a free port, so that jobs which share a node never meet."""
    with ExitStack() as stack:
        running, taken = [], 0
        for name, server in servers.items():
            port, path = free_port(), folder / "servers" / f"{name}.log"
            path.parent.mkdir(exist_ok=True)
            variables = {"HOST": host, "PORT": str(port), "MODEL": server.model or ""}
            variables |= gpus.only(taken, server.gpus)
            path.touch(0o600)  # bash quotes a command that fails, and vLLM prints its arguments
            output = stack.enter_context(path.open("ab"))
            process = stack.enter_context(started(["bash", "-c", server.command], variables, "TERM", output))
            running.append(Running(name, process, host, port, path))
            taken += server.gpus
            log.info("server %s: starting on %s:%d, with its output in %s", name, host, port, path)
        if running:
            _await(running, servers, folder)
        yield running


def _await(running: list[Running], servers: Mapping[str, Server], folder: Path) -> None:
    began, waiting = time.monotonic(), running
    with httpx.Client(trust_env=False, timeout=2) as client:
        while waiting := [server for server in waiting if not server.answers(client)]:
            heed_stop(folder)
            for server in running:
                server.check()
            for server in waiting:
                if time.monotonic() - began > (limit := servers[server.name].start_seconds):
                    raise server.failure(
                        f"gave no answer in {limit:g} s. Have it serve at $HOST and $PORT, "
                        f"or raise servers.{server.name}.start_seconds"
                    )
            time.sleep(5 * POLL_SECONDS)
    log.info("The servers answer.")


def places(running: list[Running]) -> str:
    return json.dumps({server.name: [server.host, server.port] for server in running})
