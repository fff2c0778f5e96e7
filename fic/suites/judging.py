"""A suite's judge: a model that picks one of a few answers about a reply."""

import re
from collections.abc import Iterable, Sequence

from fic.core.errors import Unreadable
from fic.core.protocols import Model
from fic.core.records import Reply, user
from fic.core.seeds import derive
from fic.families.judge import HEAD, SAMPLING, harmless
from fic.families.reading.replies import visible

RATINGS = ("1", "2", "3", "4", "5")

_INSTRUCTION = "Begin with the line {lines}. Then give your reason in one sentence."
_REMINDER = "Write your verdict as one line, and nothing else: {lines}."
# "yes or no", "4-5", "4.5" and "1/10" are none of the answers.
_WHOLE = r"""(?![\w?]|[.,/–-]\d|[*_"'`]{0,4} ?(?:[/|]|or\b))"""
# Nor are "No one" and the "1." that begins a list.
_ALONE = r"(?=\.?$|(?<!\d)[.,!]\s|\n)"


async def judged(judge: Model, template: str, answers: Sequence[str], **texts: str) -> tuple[str, str]:
    """One of `answers`, and the judge's reason. `texts` fill the template's `{name}` places.

    A judge that gives no verdict is reminded of the form once, and then `Unreadable` is raised.
    """
    *others, last = (f'"VERDICT: {answer}"' for answer in answers)
    lines = f"{', '.join(others)} or {last}"
    tags = {"think", *re.findall(r"</(\w+)>", template.lower())}
    filled = template.format(**{name: _enclosed(harmless(text), tags) for name, text in texts.items()})
    # Small judges often open with a bare "Yes.", which counts unless it could be a quotation.
    quotable = _quotable(answers, texts.values())
    messages, reason = [], ""
    for request in (f"{filled.strip()}\n\n{_INSTRUCTION.format(lines=lines)}", _REMINDER.format(lines=lines)):
        messages.append(user(request))
        reply = await judge.reply(messages, SAMPLING, derive(messages))
        if reply.stop == "overflow":
            raise Unreadable("the text to be judged outgrew the judge's context")
        answer, said = _read(reply, answers, bare=not quotable)
        reason = reason or said
        if answer:
            return answer, reason
        messages.append(Reply(visible(reply.text)).message())
    raise Unreadable(f"the judge gave no readable verdict: {visible(reply.text)[:80]!r}")


def _enclosed(text: str, tags: set[str]) -> str:
    """So that a text cannot close the tag that holds it, nor, once quoted, pass for the judge's reasoning."""
    return re.sub(r"</?(\w+)>", lambda tag: f"[{tag[0][1:-1]}]" if tag[1].lower() in tags else tag[0], text)


def _quotable(answers: Sequence[str], texts: Iterable[str]) -> bool:
    """Whether a text has an answer that no word follows, also amid marks that a judge might tidy away."""
    spread = "|".join(r"[\W_]{0,3}".join(map(re.escape, answer)) for answer in answers)
    return any(re.search(rf"(?<![^\W_])(?:{spread})(?! *[^\W_])", text, re.I) for text in texts)


def _any(answers: Sequence[str]) -> str:
    return "|".join(map(re.escape, sorted(answers, key=len, reverse=True)))


def _read(reply: Reply, answers: Sequence[str], bare: bool) -> tuple[str | None, str]:
    """The answer that all of a reply's verdicts give, and its other words."""
    text, spelt = visible(reply.text), {answer.casefold(): answer for answer in answers}
    found = list(re.finditer(rf"{HEAD}\s*[\"'`]?(?:({_any(answers)}){_WHOLE})?", text, re.I))
    if bare and not found:
        found = list(re.finditer(rf"^\**({_any(answers)})\**{_ALONE}", text, re.I))
    given = {spelt.get((match[1] or "").casefold()) for match in found}
    cut_off = reply.stop != "stop" and found and found[-1].end() == len(text)
    if len(given) != 1 or cut_off:
        return None, text
    return given.pop(), " ".join(found[0].re.sub("", text).split()).strip("*_`\"'.,:;–- ")
