"""Which tests belong to which system, by the markers `linux` and `windows`."""

import inspect
import sys

from tests.support import program


def belongs_elsewhere(item):
    if sys.platform != "win32":
        return bool(item.get_closest_marker("windows"))
    # The oracles are Linux programs, and nobody should have to remember that when they write a test.
    fixtures = [each[-1].func for each in item._fixtureinfo.name2fixturedefs.values()]
    if program in _functions_behind([item.function, *fixtures]):
        item.add_marker("linux")
    return bool(item.get_closest_marker("linux"))


def _functions_behind(functions):
    """These, and all functions of the tests that they name, directly or not."""
    found, pending = set(), list(functions)
    while pending:
        function = inspect.unwrap(pending.pop())
        if inspect.isfunction(function) and _is_ours(function) and function not in found:
            found.add(function)
            names = set(_names_in(function.__code__))
            named = [function.__globals__.get(name) for name in names]
            modules = [each for each in named if inspect.ismodule(each) and _is_ours(each)]
            named += [getattr(module, name, None) for module in modules for name in names]
            pending += filter(callable, named)
    return found


def _is_ours(thing):
    return getattr(thing, "__module__", thing.__name__).startswith("tests.")


def _names_in(code):
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)
