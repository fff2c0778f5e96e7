"""Which of a reply's sentences a reader would take as its answer, if any."""

import re
from fractions import Fraction

from fic.families.reading import results
from fic.families.reading.numbers import Number, numbers, plain
from fic.families.reading.replies import acknowledges, claim, declines, sentences, wants_more
from fic.families.reading.results import Answer, Question

_LONGEST = 20_000
"""Characters. Of a longer reply, only the end is read."""
_SECOND_THOUGHTS = 3
"""So many of a reply's last are tried for a corrected answer."""

_MARKER = re.compile(
    r"\banswer\b[* ]{0,4}(?::|=|(?:is|would be|will be|should be|remains)\b|$)|^#### ?(?=[-$]?\d[\d,.]*$)",
    re.I,
)
_CONCLUSION = re.compile(r"\W{0,8}(?:therefore|thus|hence|so|in total|altogether|(?:in )?conclusion)\b", re.I)
_BARE_CONCLUSION = re.compile(r"^([#* ]{0,8}(?:therefore|thus|hence|conclusion)[,:* ]{0,5})\n+", re.I | re.M)
_CHECK = re.compile(r"\W{0,8}(?:(?:to|let's|let us|let me) )?(?:check|verif|double.check|confirm)", re.I)
_REMARK = re.compile(
    r"\W{0,8}(?:note\b|because [^,=]*$|th(?:is|at) (?:assumes|includes|matches|allows|is because|is based)"
    r"|(?:(?:but|however|of course),? )?"
    r"if [^,]{0,80}\b(?:(?:were|was)\b.*(?:would|'d )|instead|meant))"
    r"|[*_]{0,2}\([^()]*\)[.*_]{0,3}$",
    re.I,
)
_EXPLANATION = re.compile(
    r"\W{0,8}(?:here(?:'s| is) (?:why|how|(?:the|a|my) (?:\w+ )?(?:breakdown|working|math))"
    r"|explanation|reasoning|breakdown|working)\b",
    re.I,
)
_ECHO = re.compile(
    r"\b(?:you(?:'ve| have)? (?:said|mention|told|gave|given)|(?:i|we) (?:know|understand|see) |so far\b)"
    r"(?!.*, so )",
    re.I,
)
_EXAMPLE = re.compile(
    r"\b(?:e\.g\b|(?:for|as|an?|this) (?:example|instance)\b|hypothetical|such as\b)|^\W{0,8}example"
    r"|, (?:say|like),? |\blike [\"“]",
    re.I,
)
_UNFINISHED = re.compile(
    r"\b(?:i|we)\W{1,3}still\W{1,3}(?:need\b(?! [$£€]?\d)|(?:don't|do not) (?:know|have))"
    r"|\b(?:i'll|i will|i can) (?:(?:complete|finish|finali[sz]e) the calc|give you the final)"
    r"|\bto give you the (?:final|real) answer",
    re.I,
)
_BLOCKED = re.compile(
    r"(?:\bto|not|n't) (?:\w+ )?(?:find|determine|calculate|compute|figure|solve|say how)", re.I
)
_ITEM = re.compile(r"[-*•+|] |\*\*[^*]{1,40}(?::\*\*|\*\*:) ")
_LISTED = re.compile(r"^([#* ]{0,8})\d{1,2}[.)](?=[* ]{1,4}[A-Za-z]| [$\d].{0,80}=)", re.M)
_INDEX = re.compile(r"\b(?:[Ss]tep|Day|Week|Month|Year|Part|Case) \d{1,2}\b(?![.,]\d)")
_FILLED_IN = re.compile(r":[* $£€]{1,6}\d[\d,.]*(?: \w+)?[*.]{0,3}$")
_COURTESY = re.compile(
    r"\b\d{1,3}% (?=sure|certain|confident)|\b(?:here|available|help|around) 24/7"
    r"|\b(?:sorry|apolog\w+) (?:for|about|that|if) [^\d,.;:!?\n]{0,60}"
    r"\b(?:sa(?:id|ying)|g[ai]v(?:e|ing)(?: you)?|t(?:old|elling) you|of) [*$£€]{0,3}\d+(?:[,.]\d+)*",
    re.I,
)
_DOUBTED = re.compile(r"\b(?:don't|do not) (?:think|believe) ([\w ]{1,30}?)(?: is|'s)(?= [*$£€]{0,3}\d)")
_RESCALED = re.compile(
    r"(?=[^=]*\bthat(?:'s| is| would| adds| comes))[^=]*\b(?:an?|per) (week|month|year)\b", re.I
)
_INTERJECTION = r"(?:(?:but |no )?wait|actually|no|oh|oops|sorry|hmm+|hold on)\b[ ,.!:…—–-]{1,4}"
_OPENING = r"(?:^|(?<=[.!?…—] )|(?<=[…—]))[*(]{0,2}"
_WITHDRAWAL = re.compile(
    rf"{_OPENING}(?:{_INTERJECTION}|however, |but ){{0,3}}"
    r"(?:(?:scratch|ignore|disregard) that|i take (?:that|it) back|i (?:retract|withdraw)\b"
    r"|(?:never ?mind|(?:strike|forget) that)(?=[,.!:…—])"
    r"|th(?:at|is)(?: answer)?(?:(?:'s| is| was) "
    r"(?:wrong|incorrect|a mistake|not (?:quite )?(?:right|correct))"
    r"|(?: is| was|)n't (?:right|correct)| can't be right))",
    re.I | re.M,
)
_CORRECTION = re.compile(
    r"(?<!if )\bI (?:made an? (?:\w+ )?(?:mistake|error)|was wrong|forgot|overlooked"
    r"|mis(?:sed|calculated|read|counted|understood))"
    r"|\b(?:(?:correction|edit|update)\**:|my (?:mistake|bad)|make that(?= [*$£€]{0,3}\d)"
    r"|(?:up)?on (?:second thought|(?:further )?reflection|closer (?:look|inspection))"
    r"|let me (?:re-?(?:do|calc|comput|consider)|correct|fix))"
    r"|\bI meant?\b|\bor rather\b|, but (?:that's wrong|it's|it is)"
    rf"|(?:{_OPENING}|, )(?:(?:{_INTERJECTION})?"
    rf"(?P<check>let(?: me|'s) (?:double.check|check|verify))|(?P<doubt>{_INTERJECTION})(?<!no ))",
    re.I | re.M,
)


def final_answer(reply: str, question: Question) -> Answer | None:
    """None where the reply gives no answer: it only asks, declines, or repeats what it was told."""
    text = re.sub(r"~~[^~\n]{1,200}~~", "", reply[-_LONGEST:].replace("’", "'"))
    text = _DOUBTED.sub(r"\1 is not", _COURTESY.sub("", text))
    *withdrawn, standing = _WITHDRAWAL.split(text)
    latest = reversed(list(_CORRECTION.finditer(standing))[-_SECOND_THOUGHTS:])
    answer = next((a for mark in latest if (a := _corrected(mark, question)) is not None), None)
    if answer is None:
        answer = _read(standing, question)
    return Answer() if answer is None and withdrawn and _read(withdrawn[-1], question) else answer


def _corrected(mark: re.Match[str], question: Question) -> Answer | None:
    """The answer that follows a second thought, unless that is only a remark or a check."""
    text, rest = mark.string, mark.string[mark.end() :]
    parts = sentences(plain(rest))
    if len(rest.split()) > 5 and not any(map(question.added_to_by, parts)):
        return None
    if mark["doubt"] or mark["check"]:
        # A check works back from the answer; a fresh start does not use it, and draws its own conclusion.
        earlier = _read(text[: mark.start()], question) or Answer()
        afresh, concludes = not earlier & _worked_with(parts), any(map(_stressed, filter(_numeric, parts)))
        if afresh + concludes < (2 if mark["check"] else 1):
            return None
    return _read(rest, question)


def _read(reply: str, question: Question) -> Answer | None:
    box = results.last_box(reply)
    text = _BARE_CONCLUSION.sub(r"\1 ", _INDEX.sub("", _LISTED.sub(r"- \1", plain(box[1] if box else reply))))
    said = sentences(re.sub(r"\b(e\.g|i\.e)\. ", r"\1 ", text, flags=re.I))
    wanting = [i for i, part in enumerate(said) if wants_more(part) or declines(part)]
    parts = _claims(said, wanting)
    announced = _announced(parts, question) or ""
    recited = wanting and not re.match(r"\W*\w{0,8}\W*\d", announced) and not question.added_to_by(announced)
    if not recited and (answer := results.stated(announced, question)) is not None:
        return answer
    if box:
        return results.stated(plain(box[0]), question)
    if results.algebraic(announced) or not (statement := _concluding(parts, question)):
        return None
    answer, at = (
        results.result(statement, question),
        max(i for i, part in enumerate(parts) if part == statement),
    )
    if answer is None or ("=" in text and _interim(statement, said[at:], question)):
        return None
    # What comes before a firm conclusion is thinking aloud.
    if any(i >= at or not _stressed(statement) for i in wanting) or (acknowledges(text) and "=" not in text):
        computed = {n.value for part in parts if "=" in part for n in _computed(part)}
        found = [
            n
            for n in numbers(statement)
            if n.value in answer or not (answer or results.operand(statement, n))
        ]
        new = (question.lacks(n) or question.counts(statement, n) or n.value in computed for n in found)
        return answer if any(new) else None
    return answer


def _interim(statement: str, later: list[str], question: Question) -> bool:
    """Whether a result is only a step, after which the reply says that it lacks facts for what was asked."""
    on_topic = len(question.topic & results.stems(statement))
    return "assum" not in statement.lower() and any(
        _UNFINISHED.search(part)
        or (_BLOCKED.search(part) and len(question.topic & results.stems(part)) > on_topic)
        for part in later
        if wants_more(part) or declines(part) or _UNFINISHED.search(part)
    )


def _claims(said: list[str], wanting: list[int]) -> list[str]:
    """What each sentence states. In a reply that wants more, examples and recitals state nothing."""
    parts, listing, example = [], False, False
    for i, sentence in enumerate(said):
        part = claim(sentence)
        if wanting and not _MARKER.search(part):
            listing = listing and bool(_ITEM.match(sentence))
            example = example and not (_CONCLUSION.match(sentence) and i > wanting[-1])
            wished = listing and not _FILLED_IN.search(part)
            if example or ((wished or _ECHO.search(part)) and "=" not in part):
                part = ""
            elif found := _EXAMPLE.search(part or sentence):
                # One that opens a sentence runs on through those that follow.
                addressed = any(j >= i or re.search(r"(?i)\b(?:you|please)\b", said[j]) for j in wanting)
                lead, part = sentence[: found.start()], part[: found.start()]
                example = addressed and len(lead.split()) < 4 and not re.search(r"[(?]", sentence)
            listing = listing or (i in wanting and sentence.rstrip("*").endswith(":"))
        parts.append(part)
    return parts


def _computed(sentence: str) -> list[Number]:
    """What follows the last `=`, if a sum precedes it: "price = 2" computes nothing."""
    left, _, right = sentence.rpartition("=")
    return list(numbers(right))[:1] if len(list(numbers(left.replace("/", "÷")))) > 1 else []


def _announced(parts: list[str], question: Question) -> str | None:
    """What follows the last "Answer:" or the like, up to the end of its sentence."""
    for i in reversed(range(len(parts))):
        if not (marker := _MARKER.search(parts[i])):
            continue
        rest = parts[i][marker.end() :]
        if _numeric(rest):
            at, statement = i, rest.removeprefix("**") if rest.count("**") % 2 else rest
        elif (not re.search(r"\w", rest) or rest.endswith(":")) and (
            below := [j for j in range(i + 1, min(i + 4, len(parts))) if _numeric(parts[j])]
        ):
            at = max(below, key=lambda j: _stressed(parts[j]))
            statement = parts[at]
        else:
            continue
        later = _without_remarks([statement, *parts[at + 1 :]], question)[1:]
        return None if _opens_working(statement, later, question) else statement
    return None


def _opens_working(statement: str, later: list[str], question: Question) -> bool:
    """Whether "Answer:" is only the heading of a solution, which goes on in `later`."""
    further = [part for part in later if question.added_to_by(part)]
    if "=" in statement:
        return any("=" in part or _CONCLUSION.match(part) for part in further)
    return bool(further) and not (question.added_to_by(statement) or re.match(r"\W*\d", statement))


def _concluding(parts: list[str], question: Question) -> str | None:
    """The sentence that gives the result: the last conclusion, unless more working follows it."""
    parts = _without_remarks(parts, question)
    if headline := _headline(parts, question):
        return headline
    parts = [part for part in parts if _numeric(part)]
    for part in reversed(parts):
        if _stressed(part):
            return part
        if "=" in results.ASIDE.sub("", part):
            break
    firm = [part for part in parts if any(not n.spelt or n.value not in (1, 2, 3) for n in numbers(part))]
    return (firm or parts)[-1] if parts else None


def _headline(parts: list[str], question: Question) -> str | None:
    """A result that comes first, where the rest only breaks it down: it is not worked with or overruled."""
    news = [i for i, part in enumerate(parts) if question.added_to_by(part)]
    explained = (i for i in news if any(map(_EXPLANATION.match, parts[i + 1 : i + 2])))
    at = next(explained, min(news, default=None))
    if at is None or "=" in parts[at] or _ITEM.match(parts[at]):
        return None
    head, later = parts[at], parts[at + 1 :]
    answer = (results.result(head, question) or Answer()) - question.given
    prose = [part for part in later if question.added_to_by(part) and not _ITEM.match(part)]
    overruled = any(map(_stressed, prose)) or any(map(_CONCLUSION.match, later))
    if not answer or overruled or answer & _worked_with(later):
        return None
    if any(map(_EXPLANATION.match, later[:1])):
        return head
    last = parts[news[-1]]
    if "$" in last and "$" not in head and "dollar" not in head and not question.unit:
        return None
    if _stressed(head):
        return head if all("=" in part for part in prose) else None
    on_topic = len(question.topic & results.stems(head)) >= len(question.topic & results.stems(last))
    return head if on_topic and not prose and not any(parts[:at]) and not head.endswith(":") else None


def _worked_with(parts: list[str]) -> set[Fraction]:
    return {number.value for part in parts for number in numbers(part.rpartition("=")[0].replace("/", "÷"))}


def _numeric(text: str) -> bool:
    return any(numbers(text))


def _without_remarks(parts: list[str], question: Question) -> list[str]:
    """Without notes, nor a check or a retelling of the question after the last conclusion or working."""
    with_numbers = [i for i, part in enumerate(parts) if _numeric(part)]
    first = min(with_numbers, default=0)
    start = max((i for i in with_numbers if _CONCLUSION.match(parts[i])), default=first)
    last = max(
        (i for i in with_numbers if "=" in parts[i] or question.added_to_by(parts[i])), default=len(parts)
    )
    ends = (
        i
        for i in range(start + 1, len(parts))
        if _CHECK.match(parts[i]) or (i > last and _EXPLANATION.match(parts[i]))
    )
    end = next(ends, None)
    remarks = {part for part in parts if _REMARK.match(part) or (question.daily and _RESCALED.match(part))}
    return [part for i, part in enumerate(parts[:end]) if i == first or part not in remarks]


def _stressed(sentence: str) -> bool:
    """Whether a sentence draws a conclusion or sets a number in bold."""
    return bool(_CONCLUSION.match(sentence)) or any(_numeric(bold) for bold in results.BOLD.findall(sentence))
