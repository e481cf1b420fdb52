"""No files of the package import each other in a circle."""

import ast
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.support.cases import ROOT

APP = ROOT / "app"


def imported_names(node):
    """Those in a function or under TYPE_CHECKING count too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    else:
        for child in ast.iter_child_nodes(node):
            yield from imported_names(child)


def check_order(sources):
    imports = {name: set(imported_names(ast.parse(text))) for name, text in sources.items()}
    return list(TopologicalSorter(imports).static_order())


def test_the_files_can_be_put_in_order():
    sources = {
        ".".join(path.relative_to(APP).with_suffix("").parts): path.read_text()
        for path in APP.rglob("*.py")
    }
    order = check_order(sources)
    assert order.index("kmeta.kinds.launch.fields") < order.index("kmeta.kinds.launch.rules")


def test_a_circle_is_noticed():
    with pytest.raises(CycleError):
        check_order({"p.a": "from p import b", "p.b": "if True:\n    import p.a"})
