"""The built-in methods by name, and the types from which a new one is made."""

from functools import cache

from ptda.errors import require_choice
from ptda.methods import asy_wlb, dcc, plain, ptpai
from ptda.methods.base import Method

RECIPES = ("default", "paper")


@cache
def built_in(recipe: str) -> dict[str, Method]:
    """Every built-in method of a recipe. Each is made once, so its compilation is reused."""
    require_choice("recipe", recipe, RECIPES)
    methods = [
        *ptpai.variants(ptpai.PAPER if recipe == "paper" else ptpai.DEFAULT),
        plain.SOURCE_ONLY,
        plain.DTLCNN,
        plain.DANN,
        plain.CDAN,
        plain.SDSAN,
        ptpai.CWATN,
        asy_wlb.PAPER if recipe == "paper" else asy_wlb.DEFAULT,
        asy_wlb.UNIUDAN,
        plain.OSBP,
        dcc.DCC,
    ]
    return {method.name: method for method in methods}


def get_method(method: str | Method, recipe: str = "default") -> Method:
    """Look up a method by name. A user's own `Method` passes through."""
    if isinstance(method, Method):
        return method
    require_choice("method", method.lower(), built_in(recipe))
    return built_in(recipe)[method.lower()]
