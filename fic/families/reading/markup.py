"""What a chat model marks off from its prose: reasoning and fenced blocks."""

import re
from textwrap import dedent

_THOUGHT = re.compile(
    r"(?P<code>```.*?(?:```|\Z)|`[^`\n]*`)"
    r"|(?:^|(?<=[.!?>\]])[ ]?)(?:<(?P<tag>think|thinking|thought|reasoning|seed:think)>"
    r"|\[THINK\]|<\|begin_of_thought\|>)"
    r".*?(?:(?P<end></(?P=tag)>|\[/THINK\]|<\|end_of_thought\|>)\s*|\Z)",
    re.S | re.M,
)
_OPENED_BY_TEMPLATE = re.compile(r"\A(?:(?!<think>).)*?(?:(?<![ `])</think>|</think>$)", re.S | re.M)
_FENCE = re.compile(r"(?P<indent>^ *)?(?P<marks>`{3,}|(?(indent)~{3,}|(?!)))", re.M)
_LANGUAGE = re.compile(r" *[\w+#-]*(?::\S+| \w+=\S+)*+ *\r?\n|(?i:python|sql|sqlite|json) ")


def without_reasoning(text: str) -> str:
    """Tags that the text only speaks of, in a sentence or in code, stay."""

    def kept(match: re.Match[str]) -> str:
        if match["code"] or not (match["end"] or match.start() == 0):
            return match[0]
        return " " * match[0].startswith(" ")

    bare = text.lstrip()
    rest = _THOUGHT.sub(kept, _OPENED_BY_TEMPLATE.sub("", bare) if "</think>" in bare else bare)
    return text if rest == bare else rest.strip()


def split_fences(text: str) -> list[str]:
    """Prose and code in turn, from prose on. The last block may have been cut off before its fence.

    A Markdown parser would miss the fences that models put in the middle of a line.
    """
    parts, start, opening = [], 0, None
    for fence in _FENCE.finditer(text):
        tagged = fence["indent"] is not None and re.match(r"\w\S*\s*\n", text[fence.end() :][:80])
        if not opening or (tagged and opening["indent"] is None):  # "in a ```python block" opens none
            opening = fence
        elif _closes(fence, opening):
            parts += [text[start : opening.start()], _code(text[opening.end() : fence.start()])]
            start, opening = fence.end(), None
    return parts + (
        [text[start : opening.start()], _code(text[opening.end() :])] if opening else [text[start:]]
    )


def code_blocks(text: str) -> list[str]:
    return split_fences(text)[1::2]


def introduced(text: str) -> list[tuple[str, str]]:
    """Each fenced block, after the prose that leads to it."""
    parts = split_fences(text)
    return list(zip(parts[::2], parts[1::2], strict=False))


def _closes(fence: re.Match[str], opening: re.Match[str]) -> bool:
    """A fence in a string or a docstring belongs to the code."""
    rest = fence.string[fence.end() :]
    deeper = len(fence["indent"] or "") >= len(opening["indent"] or "") + 4
    quoted = rest.startswith(("'", '"')) or (deeper and re.search("\"{3}|'{3}", rest))
    return fence["marks"][0] == opening["marks"][0] and not quoted


def _code(block: str) -> str:
    language = _LANGUAGE.match(block)
    return dedent(block[language.end() :]) if language else block
