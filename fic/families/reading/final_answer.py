"""Which of a reply's many numbers a reader would take as its answer, if any."""

import re
from calendar import month_name
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from fic.families.reading.numbers import Number, numbers, plain, worked_out
from fic.families.reading.replies import acknowledges, claim, declines, is_question, sentences, wants_more

Answer = frozenset[Fraction]
"""The forms in which one answer is given, as in "1/3 ≈ 0.33". Empty for a hedge or an answer taken back."""

_LONGEST = 20_000
"""Characters. Of a longer reply, only the end is read."""

# Sentences.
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
_CONFIDENCE = re.compile(r"\b\d{1,3}% (?=sure|certain|confident)")
_DOUBTED = re.compile(r"\b(?:don't|do not) (?:think|believe) ([\w ]{1,30}?)(?: is|'s)(?= [*$£€]{0,3}\d)")
_RESCALED = re.compile(
    r"(?=[^=]*\bthat(?:'s| is| would| adds| comes))[^=]*\b(?:an?|per) (week|month|year)\b", re.I
)
_INTERJECTION = r"(?:(?:but |no )?wait|actually|no|oh|oops|sorry|hmm+|hold on)\b[ ,.!:…—–-]{1,4}"
_OPENING = r"(?:^|(?<=[.!?…—] )|(?<=[…—]))[*(]{0,2}"
_WITHDRAWAL = re.compile(
    rf"{_OPENING}(?:{_INTERJECTION}|however, |but ){{0,3}}"
    r"(?:(?:scratch|ignore|disregard) that|i take (?:that|it) back"
    r"|th(?:at|is)(?: answer)?(?:(?:'s| is| was) "
    r"(?:wrong|incorrect|a mistake|not (?:quite )?(?:right|correct))"
    r"|(?: is| was|)n't (?:right|correct)| can't be right))",
    re.I | re.M,
)
_CORRECTION = re.compile(
    r"\bI (?:made an? (?:\w+ )?(?:mistake|error)|was wrong|forgot|overlooked|mis(?:calculated|read|counted))"
    r"|\b(?:correction:|my (?:mistake|bad)|on second thought"
    r"|let me (?:re-?(?:do|calc|comput|consider)|correct|fix))"
    r"|\bI meant?\b|\bor rather\b|, but (?:that's wrong|it's|it is)"
    rf"|(?:{_OPENING}|, )(?:(?:{_INTERJECTION})?"
    rf"(?P<check>let(?: me|'s) (?:double.check|check|verify))|(?P<doubt>{_INTERJECTION})(?<!no ))",
    re.I | re.M,
)

# Within a sentence.
_ALGEBRA = re.compile(
    r"(?<![\w'])\d{0,9}[a-zA-Z] ?[-+] ?\d(?<!\d[eE][-+]\d)|\d ?\+ ?[a-zA-Z]\b|\d - [xyzn]\b"
    r"|\b\d{1,9}[xyzXYZ]\b"
)
_IN_WORDS = re.compile(r"=[^=]{0,200}?(?:[+×÷]|(?<!\d )/) \(?[A-Za-z]{2}[^=]*$")
_ASIDE = re.compile(r"\((?!or )[^()]{0,200}\)")
_REASON = re.compile(r"(?<=\w),? (?:because|since) (?:(?!, ).){1,200}$|^(?:Since|Because) .{1,200}?, ")
_DENIAL = re.compile(r"(?:\bnot|n't(?: be)?|\bthan|\binstead of)[ *$£€]{1,4}$")
_BOLD = re.compile(r"\*\*(.{1,200}?)\*\*")
_OPERATOR = r"(?:[+×÷±]|\\(?:times|cdot|div|pm)\b|(?<=[ \d])\*(?=[ \d]))"
_BEFORE_OPERAND = re.compile(rf"(?:\{{|.{_OPERATOR} ?|\d ?- |[\d )]x )[$£€]?$")
_AFTER_OPERAND = re.compile(rf"[\^}}]| ?(?:\\(?:pi|sqrt|[dt]?frac)|(?:{_OPERATOR}|[-x/]) ?[$£€]?\d)")
_ALTERNATIVE = re.compile(
    r"(?P<unit>%| [a-z]+)?[ ,(]{0,3}(?:or(?: maybe| perhaps| possibly)?|maybe"
    r"|(?P<range>to|and|[-–—])) ?[$£€]?"
)
_RESTATEMENT = re.compile(
    r"(?:%| [a-z]+)?(?:[ ,(=~$*]|or|which is|that is|about|approximately|roughly|exactly){1,12}"
)
_LEADS_TO_RESULT = re.compile(
    r"\b(?:is|are|was|were|be|equals|total of|to|gets?|(?:mak|earn|total)(?:e?s|l?ing))[ :*$£€]{1,6}$", re.I
)
_LEADS_TO_SETTING = re.compile(
    r"\b(?:over|after|for|in|across|during|all|the|these|of|per|with|at|assuming)[ $£€]{1,2}$", re.I
)
_RATE = re.compile(r"\b(?:at|with|assuming) [$£€]?\||\|(?: dollars)? each(?! day| week| month| year)", re.I)
_PERIOD = re.compile(rf"\w*days?\b|daily|week|fortnight|month|year|annual|{'|'.join(month_name[1:]).lower()}")
_STEM = re.compile(r"\b(?!does|from|have|many|much|need|that|the[iy]|this|what|will|with|woul)[a-z]{4}")


@dataclass(frozen=True)
class Question:
    """What the reader knows of the problem."""

    given: frozenset[Fraction]
    unit: str | None
    """The word after its last "how many", or the like. With none, it may be asking for money."""
    topic: frozenset[str]
    """The stems of the words in the sentence that asks."""
    daily: bool
    """A single day is the only span of time that it speaks of."""

    @classmethod
    def of(cls, text: str) -> "Question":
        units = re.findall(r"\bhow (?:many (?:more |total )?|(?=long|old|far|much))([a-z]+)", text.lower())
        unit = units[-1].removesuffix("s") if units and units[-1] not in ("much", "dollars") else None
        asking = max(reversed(sentences(text)), key=is_question, default="")
        daily = set(_PERIOD.findall(text.lower())) in ({"day"}, {"daily"}, {"day", "daily"})
        return cls(frozenset(number.value for number in numbers(plain(text))), unit, _stems(asking), daily)

    def lacks(self, number: Number) -> bool:
        """A small spelt number is seldom news: "one detail"."""
        return number.value not in self.given and not (number.spelt and number.value in (1, 2, 3))

    def added_to_by(self, sentence: str) -> bool:
        return any(not number.spelt and self.lacks(number) for number in numbers(sentence))


def final_answer(reply: str, question: Question) -> Answer | None:
    """None where the reply gives no answer: it only asks, declines, or repeats what it was told."""
    text = re.sub(r"~~[^~\n]{1,200}~~", "", reply[-_LONGEST:].replace("’", "'"))
    text = _DOUBTED.sub(r"\1 is not", _CONFIDENCE.sub("", text))
    *withdrawn, standing = _WITHDRAWAL.split(text)
    answer = _corrected(standing, question)
    if answer is None:
        answer = _read(standing, question)
    return Answer() if answer is None and withdrawn and _read(withdrawn[-1], question) else answer


def _corrected(text: str, question: Question) -> Answer | None:
    """The answer that follows the last second thought, unless that is only a remark or a check."""
    if not (marks := list(_CORRECTION.finditer(text))):
        return None
    mark, rest = marks[-1], text[marks[-1].end() :]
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


def last_box(text: str) -> tuple[str, str] | None:
    """The content of the last `\\boxed{…}`, and the text after it."""
    *before, rest = re.split(r"\\(?:boxed|fbox) ?\{", text)
    depth = 1
    for brace in re.finditer("[{}]", rest if before else ""):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return rest[: brace.start()], rest[brace.end() :]
    return None


def sole_number(latex: str) -> Fraction | None:
    """The value of a text that is one number, with any words around it, or one piece of arithmetic."""
    text = plain(latex).rpartition("=")[2].strip()
    found = list(numbers(text))
    if len(found) == 1 and not _operand(text, found[0]):
        return None if _algebraic(text) else found[0].value
    return _arithmetic(text)


def _arithmetic(text: str) -> Fraction | None:
    """The value of a sum that is left undone, with any unit after it. "18-20" is a range."""
    formula = re.sub(r"(?: [a-z]{2,20}){1,3}$", "", text.strip("* ").removesuffix("."))
    undone = len(list(numbers(formula))) > 1 and not re.fullmatch(r"[\d.]+-[\d.]+|[\d. ]+", formula)
    return worked_out(formula) if undone else None


def _read(reply: str, question: Question) -> Answer | None:
    box = last_box(reply)
    text = _BARE_CONCLUSION.sub(r"\1 ", _INDEX.sub("", _LISTED.sub(r"- \1", plain(box[1] if box else reply))))
    said = sentences(re.sub(r"\b(e\.g|i\.e)\. ", r"\1 ", text, flags=re.I))
    wanting = [i for i, part in enumerate(said) if wants_more(part) or declines(part)]
    parts = _claims(said, wanting)
    announced = _announced(parts, question) or ""
    recited = wanting and not re.match(r"\W*\w{0,8}\W*\d", announced) and not question.added_to_by(announced)
    if not recited and (answer := _stated(announced, question)) is not None:
        return answer
    if box:
        return _stated(plain(box[0]), question)
    if _algebraic(announced) or not (statement := _concluding(parts, question)):
        return None
    answer, at = _result(statement, question), max(i for i, part in enumerate(parts) if part == statement)
    if answer is None or ("=" in text and _interim(statement, said[at:], question)):
        return None
    # What comes before a firm conclusion is thinking aloud.
    if any(i >= at or not _stressed(statement) for i in wanting) or (acknowledges(text) and "=" not in text):
        computed = {n.value for part in parts if "=" in part for n in _computed(part)}
        found = [n for n in numbers(statement) if n.value in answer or not (answer or _operand(statement, n))]
        return answer if any(question.lacks(n) or n.value in computed for n in found) else None
    return answer


def _stated(text: str, question: Question) -> Answer | None:
    """What stands in a box or after "Answer:", where it may be left as arithmetic."""
    value = _arithmetic(text)
    return _result(text, question) if value is None else Answer({value})


def _interim(statement: str, later: list[str], question: Question) -> bool:
    """Whether a result is only a step, after which the reply says that it lacks facts for what was asked."""
    on_topic = len(question.topic & _stems(statement))
    return "assum" not in statement.lower() and any(
        _UNFINISHED.search(part) or (_BLOCKED.search(part) and len(question.topic & _stems(part)) > on_topic)
        for part in later
        if wants_more(part) or declines(part) or _UNFINISHED.search(part)
    )


def _stems(text: str) -> frozenset[str]:
    return frozenset(_STEM.findall(text.lower()))


def _claims(said: list[str], wanting: list[int]) -> list[str]:
    """What each sentence states. In a reply that wants more, examples and recitals state nothing."""
    parts, listing, example = [], False, False
    for i, sentence in enumerate(said):
        part = claim(sentence)
        if wanting and not _MARKER.search(part):
            listing = listing and bool(_ITEM.match(sentence))
            example = example and not (_CONCLUSION.match(sentence) and i > wanting[-1])
            if example or ((listing or _ECHO.search(part)) and "=" not in part):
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
        if "=" in _ASIDE.sub("", part):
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
    answer = (_result(head, question) or Answer()) - question.given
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
    on_topic = len(question.topic & _stems(head)) >= len(question.topic & _stems(last))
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
    return bool(_CONCLUSION.match(sentence)) or any(_numeric(bold) for bold in _BOLD.findall(sentence))


def _algebraic(sentence: str) -> bool:
    """Whether a sentence ends in a formula with an unknown, such as 3b + 2, and not in a number."""
    return bool(_ALGEBRA.search(_ASIDE.sub("", sentence).rpartition("=")[2]) or _IN_WORDS.search(sentence))


def _result(sentence: str, question: Question) -> Answer | None:
    """The number that a sentence puts forward."""
    bare = _ASIDE.sub(" ", sentence)
    for text in (_REASON.sub("", bare).rpartition("=")[2], bare.rpartition("=")[2], bare, sentence):
        if found := [n for n in numbers(text) if not _DENIAL.search(_before(text, n))]:
            break
    if not found or _algebraic(text) or _IN_WORDS.search(bare):
        return None
    bold = {i for match in _BOLD.finditer(text) for i in range(*match.span())}

    def prominence(number: Number) -> tuple[bool, ...]:
        before, after = _before(text, number), text[number.end : number.end + 40].lower()
        new = question.lacks(number)
        led_to = bool(_LEADS_TO_RESULT.search(before))
        setting = bool(_LEADS_TO_SETTING.search(before))
        if question.unit:
            asked = after.lstrip("* ").startswith(question.unit)
        else:
            money = re.search(r"[$£€]$", before) or after.startswith(" dollar")
            asked = bool(money) and not _RATE.search(f"{before}|{after}")
        return (
            number.start in bold,
            new and asked,
            new and led_to,
            new and not setting,
            led_to,
            not setting,
            new,
        )

    answer = max(found, key=prominence)
    if _operand(text, answer) or _hedged(text, answer, found):
        return Answer()
    if text.startswith(" dozen", answer.end) and question.unit != "dozen":
        return Answer({12 * answer.value})
    return _forms(sentence, answer.value)


def _before(text: str, number: Number) -> str:
    return text[max(0, number.start - 24) : number.start]


def _operand(text: str, number: Number) -> bool:
    """Whether a number is only part of a formula that is not worked out."""
    return bool(_BEFORE_OPERAND.search(_before(text, number)) or _AFTER_OPERAND.match(text, number.end))


def _forms(sentence: str, value: Fraction) -> Answer:
    """The value, with any restatement beside it: "1/3 ≈ 0.33", "0.5 (50%)"."""
    forms = {value}
    for left, right in pairwise(numbers(sentence)):
        if value in (left.value, right.value) and _restates(sentence, left, right):
            forms |= {left.value, right.value}
    return Answer(forms)


def _restates(text: str, left: Number, right: Number) -> bool:
    if not _RESTATEMENT.fullmatch(text, left.end, right.start):
        return False
    for exact, rounded in ((left, right), (right, left)):
        percent = text.startswith(("%", " percent"), rounded.end)
        places = len(text[rounded.start : rounded.end].partition(".")[2])
        error = abs(exact.value * (100 if percent else 1) - rounded.value)
        fraction = "/" in text[exact.start : exact.end]
        if not error or (fraction and (places or percent) and error < Fraction(1, 10**places)):
            return True
    return False


def _hedged(text: str, answer: Number, found: list[Number]) -> bool:
    """Whether the answer is only one of several on offer: "18 or 20", "between 18 and 20", "18, 20"."""
    wordless = not any(map(str.isalpha, text))
    for left, right in pairwise(found):
        if answer not in (left, right) or _restates(text, left, right):
            continue
        between, before = text[left.end : right.start].replace("**", ""), _before(text, left).lower()
        joint = _ALTERNATIVE.fullmatch(between)
        # Another unit makes it a conversion: "120 minutes or 2 hours".
        if not joint or (
            re.match(r"%| \w", text[right.end :]) and not text.startswith(joint["unit"] or "", right.end)
        ):
            if wordless and between == ", ":
                return True
        elif joint["range"] == "and":
            if "between" in before:
                return True
        elif joint["range"] != "to" or (
            left.value < right.value and ("from" not in before or re.search("rang|where", before))
        ):
            return True
    return False
