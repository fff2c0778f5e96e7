import gc
import time
from concurrent.futures import ThreadPoolExecutor

from fic.families.reading.syntax import statements


def test_threads_may_parse_at_once():
    def parsed_at(depth):
        return parsed_at(depth - 1) if depth else len(statements("y = [x + i for i in range(3)]\n" * 200))

    def hand_over(phase, info):
        """Lets another thread run in the middle of a parse, as any finalizer may."""
        time.sleep(0)

    gc.callbacks.append(hand_over)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(parsed_at, range(40))) == {200}
    finally:
        gc.callbacks.remove(hand_over)
