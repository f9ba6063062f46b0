"""Users' arithmetic on fields or bands."""

import ast
import re
from collections.abc import Callable
from typing import Any

import numexpr
import numpy as np

from base.errors import Refused
from base.i18n import _, listed

FUNCTIONS = ("abs", "sqrt", "log", "log10", "exp", "where")
ALLOWED = (
    ast.Expression,
    ast.BinOp,
    ast.UnaryOp,
    ast.Compare,
    ast.Call,
    ast.Name,
    ast.Load,
    ast.operator,
    ast.unaryop,
    ast.cmpop,
)
LONGEST = 500


def calculated(formula: str, variable: Callable[[str], Any]) -> Any:
    """`variable` gives the numbers for a name. A name with spaces or signs in it stands in square brackets."""
    names: dict[str, str] = {}

    def renamed(match: re.Match[str]) -> str:
        return match[0] if match[0] in FUNCTIONS else names.setdefault(match[0].strip("[]"), f"v{len(names)}")

    try:
        tree = ast.parse(re.sub(r"\[[^]]+]|\b[^\W\d]\w*", renamed, formula.strip()[: LONGEST + 1]), mode="eval")
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
                node.value = float(node.value)  # a power of whole numbers could take forever
            elif not isinstance(node, ALLOWED) or len(formula) > LONGEST:
                raise SyntaxError
        values = {short: np.asarray(variable(name), float) for name, short in names.items()}
        result = numexpr.evaluate(ast.unparse(tree), local_dict=values, global_dict={}).astype(float)
    except (SyntaxError, TypeError, ValueError, ArithmeticError, NotImplementedError, KeyError):
        raise Refused(
            _(
                "A formula holds up to 500 characters of names, numbers, + - * / ** < > == & | and {known}.",
                known=listed(FUNCTIONS),
            )
        ) from None
    return np.where(np.isfinite(result), result, np.nan)
