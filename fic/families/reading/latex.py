"""The value of a LaTeX expression, by math-verify."""

import logging
import re
import threading
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate

# math-verify keeps time with a signal, which only the main thread may set. So it runs without a clock, and
# is given only what it reads quickly: short and shallow arithmetic, with no tower of powers.
_LONGEST, _DEEPEST, _LARGEST = 100, 4, 10**30
_ARITHMETIC = re.compile(
    r"(?:[\d. (){}+/-]|\*(?!\*)|\\(?:[dt]?frac|sqrt(?:\[[2-9]\])?|pi|times|cdot|div|left|right)"
    r"|\^(?:\{-?\d\d?\}|\d\d?(?![\d.]))(?! *\^))+",
    re.A,
)
_PARSER = threading.Lock()


@lru_cache(maxsize=4096)
def evaluate(latex: str) -> Fraction | None:
    """None unless it is a real number of ordinary size. An irrational one is rounded to about 30 digits."""
    if len(latex) > _LONGEST or not _ARITHMETIC.fullmatch(latex):
        return None
    depth = max(accumulate((sign in "({") - (sign in ")}") for sign in latex))
    if depth > _DEEPEST or (latex.count("^") > 1 and re.search(r"[)}] *\^", latex)):
        return None
    from math_verify import LatexExtractionConfig, parse
    from sympy import Expr, Float, Rational

    logging.getLogger("math_verify.parser").setLevel(logging.ERROR)  # it warns of the missing clock
    with _PARSER:
        found = parse(f"${latex}$", [LatexExtractionConfig()], "no_fallback", parsing_timeout=None)
    if not found or not isinstance(found[0], Expr):
        return None
    exact = found[0].xreplace({each: Rational(str(each)) for each in found[0].atoms(Float)}).doit()
    rounded = exact.evalf(50)
    if not rounded.is_Number or not rounded.is_finite or abs(rounded) >= _LARGEST:
        return None
    return (
        Fraction(exact.p, exact.q) if exact.is_Rational else Fraction(str(rounded)).limit_denominator(10**15)
    )
