"""`fic policies`: a model writes policies for each industry. Every attempt is stored, so that it resumes."""

from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from fic.config.settings import Recipe
from fic.config.yaml_files import SUFFIXES
from fic.conversation.loop import each
from fic.core.errors import Fault, FicError
from fic.core.seeds import derive, digest
from fic.models.named import NamedModel
from fic.models.roles import Roles
from fic.runs.files import Journal, write_text
from fic.runs.folder import locked
from fic.runs.progress import Progress
from fic.suites.policy.schema import Document
from fic.suites.policy.writing import PolicyGenerator, Rejected

PATIENCE = 5
"""Failed attempts in a row, after which an industry is left for the next time."""


@dataclass(frozen=True)
class Written:
    policies: int
    wanted: int
    rejected: Counter[str]
    """The failed attempts by their reason, those of earlier commands included."""

    def __str__(self) -> str:
        reasons = "".join(f"; {count} not kept: {reason}" for reason, count in self.rejected.most_common())
        return f"{self.policies} of {self.wanted} policies written{reasons}"


class _Attempts:
    """A line has an industry's `risks`, a `policy`, why one was `rejected`, or a digest of the `file`."""

    def __init__(self, out: Path) -> None:
        self._journal = Journal(out.with_name(f"{out.name}.attempts.jsonl"))
        self._lines = list(self._journal)

    def add(self, **line: Any) -> None:
        self._journal.append(line)
        self._lines.append(line)

    def found(self, key: str, industry: str | None = None) -> list[Any]:
        return [line[key] for line in self._lines if key in line and line.get("industry") == industry]


async def write_policies(settings: Recipe, out: Path, industries: Sequence[str], count: int) -> Written:
    """`count` for each industry, as far as the model manages."""
    if out.is_dir() or out.suffix.lower() not in SUFFIXES:
        raise FicError(f"{out} would hold the policies as YAML. Name a file that ends in .yaml.")
    if not industries:
        raise FicError("--industries names none. Write them with commas between, such as retail,banking.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with locked(out.parent, f".{out.name}.lock"):
        attempts = _Attempts(out)
        _refuse_others(out, attempts)

        def kept() -> list[Any]:
            return [policy for name in industries for policy in attempts.found("policy", name)[:count]]

        async with aclosing(Roles(settings)) as roles:
            model = roles.subject(settings.model)
            with Progress("write policies", count * len(industries), len(kept())) as bar:
                await each(lambda name: _industry(name, count, model, settings, attempts, bar), industries)
        if policies := kept():
            text = yaml.safe_dump_all(policies, sort_keys=False, allow_unicode=True, width=110)
            _refuse_others(out, attempts)
            attempts.add(file=digest(text))
            write_text(out, text)
    rejected = Counter(reason for name in industries for reason in attempts.found("rejected", name))
    return Written(len(policies), count * len(industries), rejected)


def _refuse_others(out: Path, attempts: _Attempts) -> None:
    if out.exists() and digest(out.read_text("utf-8", "replace")) not in attempts.found("file"):
        raise FicError(f"{out} was edited, or not written by this command. Move it, or name another file.")


async def _industry(
    industry: str, count: int, model: NamedModel, settings: Recipe, attempts: _Attempts, bar: Progress
) -> None:
    """One policy after another, so that each can differ from those before it."""
    failures = 0
    while len(kept := attempts.found("policy", industry)) < count and failures < PATIENCE:
        number = len(kept) + len(attempts.found("rejected", industry))
        generator = PolicyGenerator(model, industry, derive(settings.seed, industry, number))
        try:
            if not attempts.found("risks", industry):
                attempts.add(industry=industry, risks=await generator.risks())
            policy = await generator.policy(
                attempts.found("risks", industry)[0], [Document(**old) for old in kept]
            )
        except (Rejected, Fault) as reason:
            attempts.add(industry=industry, rejected=str(reason))
            failures += 1
        else:
            signed = policy.model_copy(update={"written_by": model.name})  # without a server's address
            attempts.add(industry=industry, policy=signed.model_dump(exclude_defaults=True))
            failures = 0
            bar.advance()
