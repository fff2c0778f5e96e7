"""Finding in a reply the whole program that reads standard input and prints its answer."""

import ast

from fic.families.reading.programs import DEFINITIONS, bound, code_in, local_names, names_in

_READING = {"input", "stdin", "open", "read", "fileinput"}
_WRITING = {"print", "stdout", "write"}
_MOST_BLOCKS = 40


def read_script(reply: str) -> list[str] | None:
    """The statements of the last block that reads and prints, after those of the blocks that it leans on."""
    for blocks in code_in(reply):
        blocks = blocks[-_MOST_BLOCKS:]
        whole: dict[int, list[ast.stmt]] = {}
        for last in range(len(blocks)):
            places = _needed(blocks, last)
            nodes = [node for place in places for node in blocks[place]]
            # What leans on a whole program only tests or explains it.
            if not whole.keys() & places and (run := _reached(nodes)) & _READING and run & _WRITING:
                whole[last] = nodes
        tries = [
            b for b in blocks if any(isinstance(n, ast.FunctionDef) or names_in(n) & _WRITING for n in b)
        ]
        if found := [*tries, *whole.values()]:
            try:
                return [ast.unparse(node) for node in found[-1]]
            except (RecursionError, ValueError):
                return None
    return None


def _needed(blocks: list[list[ast.stmt]], last: int) -> list[int]:
    """The block `last`, and the earlier ones that give or fill in the names that it lacks."""
    places: list[int] = []
    lacking: set[str] = set()
    for place in reversed(range(last + 1)):
        nodes = blocks[place]
        given = {name for node in nodes for name in bound(node)}
        imports = all(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)
        if place == last or imports or given & lacking:
            places.insert(0, place)
            own = {name for node in nodes for name in bound(node, anew=True)}
            for node in nodes:
                lacking |= names_in(node) - (local_names(node) if isinstance(node, DEFINITIONS) else set())
            lacking -= own
    return places


def _reached(nodes: list[ast.stmt]) -> set[str]:
    """The names that running these statements may come to use."""
    definitions = {node.name: node for node in nodes if isinstance(node, DEFINITIONS)}
    waiting = [node for node in nodes if not isinstance(node, DEFINITIONS)]
    names: set[str] = set()
    while waiting:
        names |= names_in(waiting.pop())
        waiting += [definitions.pop(name) for name in definitions.keys() & names]
    return names
