"""YAML, read strictly: recipes, table definitions and data."""

import json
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


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """YAML's usual reading lets the second of two equal keys win without a word."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise _problem(f"the key {key.value} is given twice", key)
            seen.add(key.value)
        return node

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


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)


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


def yaml_as_json(lines: Iterable[str], where: str) -> str:
    """An array of the values in a file's documents, each of which is one value or a list. A date is text."""
    kept, room = [], MAX_SIZE
    for line in lines:
        if (room := room - len(line)) < 0:
            raise FicError(f"{where} is over the limit of {MAX_SIZE >> 20} MiB for YAML. Save it as JSON.")
        kept.append(line)
    with _explained(where):
        documents = [document for document in yaml.load_all("".join(kept), _Loader) if document is not None]
        values = [value for one in documents for value in (one if isinstance(one, list) else [one])]
        return json.dumps(values, default=str)
