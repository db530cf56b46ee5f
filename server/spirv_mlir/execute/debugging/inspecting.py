"""What one invocation sees in one of its open calls, while the simulation stands still."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spirv_mlir.execute.debugging.expressions import Numbers, evaluated
from spirv_mlir.execute.debugging.lines import Lines, Point
from spirv_mlir.execute.debugging.scopes import Calls, Scope, Scopes, Symbol, function_at
from spirv_mlir.execute.debugging.views import (
    InMemory,
    InRegister,
    View,
    buffers_in,
    is_composite,
    nth,
    pointee,
)
from spirv_mlir.execute.debugging.wording import Wording
from spirv_mlir.ir import types as t
from spirv_mlir.kernel.launch.conditions import Expression, Name
from spirv_mlir.kernel.launch.inputs import no_such
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.program import program_of
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.memory.pointers import START, Address
from spirv_mlir.simulator.observers.watching import Watched
from spirv_mlir.simulator.values import EVERYONE, Array, Held, Spot, at

_COMPONENTS = {letter: index for letters in ("xyzw", "rgba") for index, letter in enumerate(letters)}
_WHOLE_BUFFER = 1 << 40
# A compiler's kernel has thousands of SSA values in scope. The newest are listed, and any can be asked for.
_MAX_VALUES = 500


class Naming:
    """All that follows from a kernel's text alone. `path` is its file's."""

    def __init__(self, launch: Launch, path: str, wants_source: bool = True) -> None:
        self.program = program_of(launch.function, launch.spec)
        self.lines = Lines(self.program, path, wants_source)
        self.scopes = Scopes(self.program, self.lines)
        self.wording = Wording(launch.module, self.lines)


class Item(NamedTuple):
    """One row of a list of variables. `path` is an expression for it, or empty if there is none."""

    name: str
    path: str
    view: View
    spot: Spot


def _own_numbers(batch: Batch) -> dict[str, Array]:
    """These can be used in any kernel, unless it has the name for something else."""
    subgroups, lanes = np.divmod(batch.local_ids, batch.subgroup_size)
    return {"invocation": batch.local_ids, "lane": lanes, "subgroup": subgroups, "workgroup": batch.group_ids}


class Frame:
    """For the invocation at `spot`, which stands before `point`. One that has returned has no point."""

    def __init__(self, naming: Naming, batch: Batch, spot: Spot, point: Point | None, calls: Calls) -> None:
        self.naming, self.batch, self.spot, self.point, self.calls = naming, batch, spot, point, calls

    @property
    def name(self) -> str:
        """The function's. glslang adds the types of its parameters, after a bracket."""
        symbol = function_at(self.naming.program, self.calls).form.symbol or ""
        return symbol.partition("(")[0] if self.naming.lines.files else f"@{symbol}"

    @cached_property
    def _symbols(self) -> list[Symbol]:
        """A local comes before a global that it hides."""
        scopes = self.naming.scopes
        return [*(scopes.visible(self.point, self.calls) if self.point else ()), *scopes.globals]

    def _view(self, symbol: Symbol) -> View | None:
        if (held := self.batch.registers[symbol.register]) is None:
            return None
        view: View | None = InRegister(symbol.type, held)
        if symbol.variable and not isinstance(held.data, Address):
            return InRegister(symbol.variable.type, held, symbol.variable)
        if symbol.variable and not held.data.pointer.memory and isinstance(symbol.type, t.PointerType):
            return buffers_in(symbol.type, held.data)
        # A source's argument is a pointer in the binary.
        is_argument = self.naming.lines.files and getattr(symbol.type, "storage", "") == "Function"
        if view and (symbol.variable or is_argument):
            view = pointee(self.batch, self.spot, view)
        return view if view is None or symbol.member is None else nth(self.batch, view, symbol.member)

    def _unwrapped(self, view: View) -> View:
        """A struct whose only member has no name adds no step to a path, as in `Variable.path`."""
        while self.naming.wording.members(view.type) == [""]:
            view = nth(self.batch, view, 0)
        return view

    def _item(self, name: str, path: str, view: View) -> Item:
        return Item(name, path, self._unwrapped(view), self.spot)

    def items(self, scope: Scope) -> list[Item]:
        symbols = [
            each for each in self._symbols if each.scope is scope and self.naming.scopes.is_listed(each)
        ]
        if scope is Scope.LOCALS and self.naming.scopes.shows_all_values:
            symbols = symbols[::-1][:_MAX_VALUES]
        views = [(each.name, view) for each in symbols if (view := self._view(each))]
        if scope is Scope.BUILT_INS:
            taken = {each.name for each in self._symbols}
            own = _own_numbers(self.batch).items()
            views += [(name, InRegister(t.I32, Held(numbers))) for name, numbers in own if name not in taken]
        return [self._item(name, name, view) for name, view in views]

    def has(self, scope: Scope) -> bool:
        return scope in (Scope.LOCALS, Scope.BUILT_INS) or any(each.scope is scope for each in self._symbols)

    def text(self, item: Item, is_hex: bool = False) -> str:
        return self.naming.wording.text(self.batch, item.spot, item.view, is_hex)

    def _opened(self, view: View) -> View:
        """What an index or a member applies to: a pointer stands for its pointee."""
        return self._unwrapped(pointee(self.batch, self.spot, view) or view)

    def element_count(self, item: Item) -> int:
        """Of an array, which is listed in pages."""
        view = self._opened(item.view)
        return view.part_count(self.batch) if isinstance(view.type, (t.ArrayType, t.RuntimeArrayType)) else 0

    def _lanes(self, item: Item) -> range:
        """Those across which a scalar expands: none if it lies in memory that all see alike."""
        view, size = item.view, self.batch.subgroup_size
        is_shared = isinstance(view, InMemory) and view.memory.space not in ("Function", "Private", "Input")
        if not item.path or (isinstance(view, InMemory) and is_shared and view.offset.size == 1):
            return range(0)
        return range(self.batch.size)[self.spot[1] // size * size :][:size]

    def has_children(self, item: Item) -> bool:
        return is_composite(self._opened(item.view).type) or len(self._lanes(item)) > 1

    def children(self, item: Item, start: int, count: int) -> Iterator[Item]:
        view = self._opened(item.view)
        if not is_composite(view.type):
            for local in self._lanes(item)[start:][:count]:
                yield Item(f"lane {local % self.batch.subgroup_size}", "", item.view, (self.spot[0], local))
            return
        names = self.naming.wording.members(view.type)
        if isinstance(view.type, t.VectorType) and view.type.count <= 4:
            names = list("xyzw")
        for index in range(view.part_count(self.batch))[start:][:count]:
            name = names[index] if names else ""
            step = f".{name}" if name else f"[{index}]"
            yield self._item(name or step, item.path + step, nth(self.batch, view, index))

    def _root(self, name: str) -> View:
        for spelt in (name, f"%{name}", f"@{name}", name.lstrip("%@")):
            for symbol in self._symbols:
                if symbol.name == spelt and (view := self._view(symbol)):
                    return view
        if name in (own := _own_numbers(self.batch)):
            return InRegister(t.I32, Held(own[name]))
        if any(
            each.name.lstrip("%") == name.lstrip("%")
            for each in self.naming.scopes.locals.get(self.calls, ())
        ):
            raise Refusal(f"`{name}` has no value here")
        raise no_such("variable", name, [each.name for each in self._symbols])

    def _index(self, view: View, step: str | Expression, name: str) -> Array:
        names = self.naming.wording.members(view.type)
        if not is_composite(view.type):
            raise Refusal(f"`{name}` has no parts that deep")
        if isinstance(step, str):
            if step in names:
                return START + names.index(step)
            if isinstance(view.type, t.VectorType) and _COMPONENTS.get(step, 16) < view.type.count:
                return START + _COMPONENTS[step]
            raise Refusal(f"`{name}` has no member `{step}`")
        numbers, known = self.numbers(step)
        is_index = known & (numbers >= 0) & (numbers < _WHOLE_BUFFER) & (numbers % 1 == 0)
        index: Array = np.where(is_index, numbers, -1).astype(np.int64)
        if names and not 0 <= at(index, self.spot) < len(names):
            raise Refusal(f"that struct in `{name}` has {len(names)} members")
        return START + at(index, self.spot) if names else index

    def view(self, name: Name) -> View:
        """Raises `Refusal`."""
        return self.descend(self._root(name.name), name)

    def descend(self, view: View, name: Name) -> View:
        """Follows the members and indices after the name."""
        for step in name.steps:
            view = self._opened(view)
            view = view.part(self.batch, self._index(view, step, name.name))
        return self._unwrapped(view)

    def _read(self, name: Name) -> Numbers:
        if is_composite((view := self._opened(self.view(name))).type):
            raise Refusal(f"`{name.name}` is no single number here; pick one of its parts")
        held = view.scalar()
        known = EVERYONE if held.undefined is None else held.undefined == 0
        return Numbers(self.naming.wording.numbers(view.type, held), known)

    def numbers(self, expression: Expression) -> Numbers:
        """For all invocations. Raises `Refusal`."""
        return evaluated(expression, self._read)

    def evaluate(self, expression: Expression, path: str) -> Item | str:
        """A variable's part, or else the text of a number."""
        if isinstance(expression, Name):
            return Item(path, path, self.view(expression), self.spot)
        numbers, known = self.numbers(expression)
        return str(at(numbers, self.spot)).lower() if at(known, self.spot) else "undefined"

    def watched(self, view: View) -> Watched:
        """The bytes of a part of memory. Workgroup memory is this workgroup's. Raises `Refusal`."""
        view = self._opened(view)
        if not isinstance(view, InMemory) or not view.memory.is_shared:
            raise Refusal("only an element of a buffer or of workgroup memory can be watched")
        if (offset := int(at(view.offset, self.spot))) < 0:
            raise Refusal("that element is out of bounds")
        group = self.batch.invocation(self.spot).group if view.memory.space == "Workgroup" else None
        return Watched(
            view.variable, offset, view.layout.extent if view.layout.size else _WHOLE_BUFFER, group
        )
