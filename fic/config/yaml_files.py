"""YAML, read strictly: recipes, table definitions and data."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any

import yaml

from fic.core.errors import FicError

SUFFIXES = (".yaml", ".yml")
MAX_SIZE = 8 * 2**20
"""Characters in a file of data. The parser is too slow for more."""
GROWTH = 100
"""How many times its own size a document may become through its aliases."""
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """YAML's usual reading lets the second of two equal keys win without a word."""
        node, seen = super().compose_mapping_node(anchor), set()
        self.mend(node)
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise _problem(f"the key {key.value} is given twice", key)
            seen.add(key.value)
        return node

    def mend(self, node: yaml.MappingNode) -> None:
        pass

    def construct_document(self, node: yaml.Node) -> Any:
        @cache
        def size(part: yaml.Node) -> int:
            if isinstance(part, yaml.ScalarNode):
                return 1 + len(part.value)
            return 1 + sum(
                map(size, chain(*part.value) if isinstance(part, yaml.MappingNode) else part.value)
            )

        if size(node) > GROWTH * (1 + node.end_mark.index - node.start_mark.index):
            raise _problem(f"its aliases make it over {GROWTH} times as long, so write them out", node)
        return super().construct_document(node)

    def construct_yaml_int(self, node: yaml.ScalarNode) -> Any:
        """YAML's usual reading of 4:00:00 is 14400, which sbatch would take for minutes."""
        return node.value if ":" in node.value else super().construct_yaml_int(node)


_Loader.add_constructor(_TAG + "int", _Loader.construct_yaml_int)


class Written(float):
    """A number whose text says more than its value, as that of version 1.10 does."""

    text: str

    def __str__(self) -> str:
        return self.text


class _DataLoader(_Loader):
    """Data means what was typed. YAML's usual reading takes No for false, and 010 for 8."""

    def mend(self, node: yaml.MappingNode) -> None:
        """Between braces a comma ends a value, so {answer: 1,200} would be 1 and a key called 200."""
        pairs: list[tuple[Any, Any]] = []
        for key, value in node.value:
            text, start = key.start_mark.buffer, key.start_mark.pointer
            lone = value.value == "" and ":" not in text[key.end_mark.pointer : value.end_mark.pointer + 1]
            if not (node.flow_style and pairs and lone and value.start_mark.pointer >= start):
                pairs.append((key, value))
            elif re.fullmatch(r"\d,\d", text[start - 2 : start + 1]) and isinstance(pairs[-1][1].value, str):
                name, first = pairs.pop()
                pairs.append((name, yaml.ScalarNode(_TAG + "str", f"{first.value},{key.value}")))
            else:
                raise _problem("between braces, a text that has a comma goes in quotes", key)
        node.value = pairs

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        return {self.construct_scalar(key): self.construct_object(value, deep) for key, value in node.value}

    def construct_typed(self, node: yaml.ScalarNode) -> Any:
        text, kind = self.construct_scalar(node), node.tag.removeprefix(_TAG)
        if kind == "bool" and text.lower() not in ("yes", "no", "on", "off"):
            return self.construct_yaml_bool(node)
        if kind == "int" and re.fullmatch(r"0|-?[1-9]\d*", text):
            return int(text)
        if kind == "float" and not re.search("[:_]|inf", text.lower()):
            if math.isnan(number := self.construct_yaml_float(node)) or repr(number) == text:
                return None if math.isnan(number) else number
            written = Written(number)
            written.text = text
            return written
        return text


for _kind in ("bool", "int", "float", "timestamp", "value", "merge", "binary", "set"):
    _DataLoader.add_constructor(_TAG + _kind, _DataLoader.construct_typed)


def _problem(text: str, node: yaml.Node) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=node.start_mark)


@contextmanager
def _explained(where: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FicError(f"{where}{line} is not valid YAML: {error.problem}.") from error
    except RecursionError:
        raise FicError(f"{where} is nested too deeply, or holds an alias of itself. Flatten it.") from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise FicError(f"{where} is not YAML in UTF-8: {str(error).splitlines()[0]}.") from error


def read_yaml(text: str | bytes, where: str) -> Any:
    with _explained(where):
        return yaml.load(text, _Loader)


def yaml_values(lines: Iterable[str], where: str) -> list[Any]:
    """The values in a file's documents, each of which is one value or a list."""
    kept, room = [], MAX_SIZE
    for line in lines:
        if (room := room - len(line)) < 0:
            raise FicError(f"{where} is over the limit of {MAX_SIZE >> 20} MiB for YAML. Save it as JSON.")
        kept.append(line)
    with _explained(where):
        documents = [one for one in yaml.load_all("".join(kept), _DataLoader) if one is not None]
    return [value for one in documents for value in (one if isinstance(one, list) else [one])]
