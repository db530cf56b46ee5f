"""The tree of ops, blocks and regions, and the values that link them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spirv_mlir.ir.attributes import Attr, SymbolRefAttr
from spirv_mlir.ir.forms import Argument, Facts, Form
from spirv_mlir.ir.types import UNKNOWN, Type
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.statement import NOWHERE, Page, Span, Statement
from spirv_mlir.text.wording import shortened

_MAX_LISTED_MODULES = 30
FUNCTIONS = frozenset({"spirv.func", "spirv.ARM.Graph", "func.func", "gpu.func", "util.func"})
MODULES = frozenset({"spirv.module", "builtin.module", "gpu.module"})
# The names of the forms of `#name = …` and `!name = …`, of the `{-# … #-}` trailer, and of a piece's root.
ALIAS, METADATA, ROOT = "<alias>", "<metadata>", "<root>"


class Value:
    """A result (`op` is its op) or a block argument (`op` is None).

    `uses` has an op once for each operand that is this value, in no order.
    """

    __slots__ = ("name", "type", "op", "block", "index", "uses")

    def __init__(self, name: str, type_: Type, op: Op | None, block: Block, index: int) -> None:
        self.name = name
        self.type = type_
        self.op = op
        self.block = block
        self.index = index
        self.uses: list[Op] = []

    @property
    def site(self) -> Span:
        """Where its name is defined, anchored."""
        if self.op is None:
            return self.block.argument_site(self.index)
        passed = 0
        for result in self.op.form.result_names:
            passed += result.size
            if self.index < passed:
                return self.op.at(result.span)
        return self.op.at(self.op.form.name_span)

    def watch(self, op: Op) -> None:
        """Has `op` checked again when this value changes, as a user would be."""
        self.block.region.add_watcher(self, op)

    def __repr__(self) -> str:
        return f"<{self.name}: {self.type}>"


class Part(Statement):
    """A statement in the tree. `block` is the one that it stands in."""

    __slots__ = ("block", "brace")

    block: Block
    # Set where it opens or closes a region.
    brace: Brace | None

    def __init__(self, shape: str, names: list[str], page: Page, row: int, column: int) -> None:
        # The scanner's inner loop sets the same fields without this call.
        self.shape = shape
        self.names = names
        self.page = page
        self.row = row
        self.column = column
        self.parts = ()
        self.brace = None


class Brace:
    """What a statement does to the nesting. `stray` and `unclosed` mark braces that have no partner."""

    __slots__ = ("closes", "opens", "indent", "stray", "unclosed", "partner", "region")

    def __init__(self, closes: bool, opens: bool, indent: int) -> None:
        self.closes, self.opens, self.indent = closes, opens, indent
        self.stray = self.unclosed = False
        # For an opening brace: the statement that closes it, and the region between them.
        self.partner: Tail | None = None
        self.region: Region | None = None


class Separator(Part):
    """A `// -----` line."""

    __slots__ = ()


class Tail(Part):
    """From a region's `}` to the end of its op, or to the `{` of the op's next region."""

    __slots__ = ("owner",)

    owner: Op | None


class Label(Part):
    """`^name(…):`. Its `block` is the one that it starts."""

    __slots__ = ("form",)

    form: Form


class Op(Part):
    """`operands` matches `form.uses`; an undefined one is `UNDEFINED`.

    Every op has a `block` but the root of a piece, whose block stands in no region of the tree.
    """

    __slots__ = ("form", "operands", "results", "regions")

    form: Form
    operands: Sequence[Value]
    results: Sequence[Value]
    regions: Sequence[Region]

    @property
    def name(self) -> str:
        return self.form.name

    @property
    def parent(self) -> Op | None:
        """The op around this one. At the top of a piece that is its root."""
        return None if self.form.name == ROOT else self.block.region.op

    @property
    def piece(self) -> Piece:
        return self.block.region.piece

    @property
    def function(self) -> Op | None:
        return self.block.region.function

    @property
    def unit(self) -> Op:
        """This op if it is a function, else the function around it, else the root of its piece."""
        return self if self.form.name in FUNCTIONS else self.block.region.unit

    @property
    def module(self) -> Op | None:
        """The nearest `spirv.module` around this op."""
        return self.block.region.module

    @property
    def body(self) -> list[Op]:
        """The ops of the first block of the first region."""
        return self.regions[0].blocks[0].ops if self.regions and self.regions[0].blocks else []

    @property
    def successors(self) -> list[Block | None]:
        labels = self.block.region.labels
        return [labels.get(successor.name) for successor in self.form.successors]

    def operand(self, group: str) -> Value | None:
        indices = self.form.groups.get(group)
        return self.operands[indices[0]] if indices else None

    def ancestors(self) -> Iterator[Op]:
        op = self.parent
        while op is not None:
            yield op
            op = op.parent

    def walk(self) -> Iterator[Op]:
        """This op and all inside it, in the order written."""
        stack = [self]
        while stack:
            yield (op := stack.pop())
            for region in reversed(op.regions):
                for block in reversed(region.blocks):
                    stack.extend(reversed(block.ops))

    def lookup(self, reference: str | SymbolRefAttr) -> Op | None:
        """The op that a symbol names, in the nearest symbol table. The definition may be a broken op."""
        names = [reference] if isinstance(reference, str) else [reference.name, *reference.nested]
        found = self.block.region.table.symbol(names[0])
        for name in names[1:]:
            found = found.regions[0].symbol(name) if found and found.regions else None
        return found

    def __repr__(self) -> str:
        return f"<{self.form.name} at line {self.line + 1}>"


class Block:
    __slots__ = ("region", "label", "arguments", "ops", "open")

    def __init__(self, region: Region, label: Label | None = None) -> None:
        self.region = region
        self.label = label
        self.arguments: list[Value] = []
        self.ops: list[Op] = []
        # While the tree is built: its values are known to dominate the op being added.
        self.open = True

    @property
    def name(self) -> str:
        """The label with its `^`; empty for an entry block that has none."""
        return self.label.form.name if self.label else ""

    @property
    def successors(self) -> list[Block]:
        return [block for block in self.ops[-1].successors if block] if self.ops else []

    def argument_site(self, index: int) -> Span:
        holder: Label | Op = self.label or self.region.op
        arguments: Sequence[Argument] = holder.form.arguments
        return holder.at(arguments[index].span if index < len(arguments) else NOWHERE)


class Region:
    """Besides its blocks, a region holds the names defined in it and shortcuts to what is around it."""

    def __init__(self, op: Op, piece: Piece, outer: Region | None) -> None:
        name = op.form.name
        self.piece = piece
        self.outer = outer
        self.depth: int = outer.depth + 1 if outer else 0
        self.blocks: list[Block] = []
        self.labels: dict[str, Block] = {}
        # Every definition of each name, first to last. `%r:2` is listed by its first value.
        self.values: dict[str, Value] = {}
        self.repeats: dict[str, list[Value]] = {}
        # The names in an opaque op's own text, any of which it might define for its regions. They are the
        # arguments of `threshold`, a block that stands before the first and is not among `blocks`.
        self.stand_ins: dict[str, Value] = {}
        self.threshold = Block(self)
        self.symbols: dict[str, list[Op]] = {}
        # In a symbol table: the ops, at any depth, that mention each name.
        self.symbol_users: dict[str, set[Op]] = {}
        self.watchers: dict[Value | Region, set[Op]] = {}
        # In a module: the results of module queries.
        self.facts: Facts = {}
        # How many of its own statements did not parse. Its structure is not judged while any does.
        self.broken = 0
        self.dominators: dict[Block, range] | None = None
        isolated = outer is None or name in FUNCTIONS or name in MODULES
        # The outermost region whose values are in sight, and there, every region that shares it.
        self.scope: Region = self if isolated or outer is None else outer.scope
        self.members: set[Region] = set()
        # Whether a definition must dominate its uses. A guest's region might be a graph.
        self.ordered = name in FUNCTIONS or (name.startswith(("spirv.", "scf.")) and name not in MODULES)
        self.belong_to(op)
        is_table = name in MODULES or (self.function is None and not name.startswith("spirv."))
        self.table: Region = self if is_table or outer is None else outer.table

    def belong_to(self, op: Op) -> None:
        """Called again when an edit gives its op, or one around it, a new head of the same name."""
        name, outer = op.form.name, self.outer
        self.op = op
        self.scope.members.add(self)
        self.function: Op | None = op if name in FUNCTIONS else outer.function if outer else None
        if name in MODULES:
            self.function = None
        self.module: Op | None = op if name == "spirv.module" else outer.module if outer else None
        # What sets the version, capabilities and extensions that its ops may use.
        self.environment: Op | None = outer.environment if outer else None
        if name == "spirv.module" or (self.module is None and "spirv.target_env" in op.form.entries):
            self.environment = op

    @property
    def unit(self) -> Op:
        return self.function or self.piece.root

    def is_broken_for(self, op: Op) -> bool:
        """`broken`, for a check of `op` scope: has `op` checked again when the answer changes."""
        self.add_watcher(self, op)
        return bool(self.broken)

    def add_watcher(self, watched: Value | Region, op: Op) -> None:
        watchers = self.watchers.setdefault(watched, set())
        watchers.add(op)
        if len(watchers) % 64 == 0:
            watchers -= {each for each in watchers if each.block is REMOVED}

    def symbol(self, name: str) -> Op | None:
        definitions = self.symbols.get(name)
        return definitions[0] if definitions else None

    def predecessors(self) -> dict[Block, list[tuple[Op, int]]]:
        """For each block, the branches to it, each with the index of that successor."""
        found: dict[Block, list[tuple[Op, int]]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for index, target in enumerate(block.ops[-1].successors if block.ops else ()):
                if target:
                    found[target].append((block.ops[-1], index))
        return found


class Piece:
    """The text between two `// -----` lines. Its top-level ops, aliases included, are `root.body`."""

    def __init__(self, settings: Settings, run_lines: Sequence[str], separator: Separator | None) -> None:
        self.settings = settings
        # The file's `// RUN:` lines.
        self.run_lines = run_lines
        # All the lines of its file, and what queries have found out about them.
        self.lines: Sequence[str] = ()
        self.file_facts: Facts = {}
        self.separator = separator
        # One step of a pass log, which may show a function without the module that it refers to.
        self.partial = separator is not None and "IR Dump" in separator.shape
        # Each `#name` or `!name`: its defining op, and its value, which is None if that did not parse.
        self.aliases: dict[str, tuple[Op, Attr | Type | None]] = {}
        self.modules: list[Op] = []
        self.facts: Facts = {}
        self.function_facts: dict[Op, Facts] = {}
        self.root = root = Op("", [], Page(0), 0, 0)
        root.form, root.operands, root.results = Form(ROOT), (), ()
        region = Region(root, self, None)
        region.blocks.append(Block(region))
        root.regions, root.block = [region], region.threshold


def modules_called(wanted: str, modules: Sequence[Op]) -> list[Op]:
    """The one module with that name, or else the one with that index, or else all with that name."""
    named = [module for module in modules if module.form.symbol == wanted.removeprefix("@")]
    if len(named) == 1:
        return named
    return [module for index, module in enumerate(modules) if str(index) == wanted] or named


def module_choices(modules: Sequence[Op]) -> str:
    """A line for each module, to follow a message that asks the user to pick one."""
    rows = []
    for index, module in enumerate(modules[:_MAX_LISTED_MODULES]):
        function = next((op.form.symbol for op in module.body if op.name == "spirv.func"), None)
        name = f"@{shortened(module.form.symbol)}" if module.form.symbol else "unnamed"
        rows.append(
            f"\n  {index}: {name}, line {module.line + 1}" + (f", with @{function}" if function else "")
        )
    more = len(modules) - len(rows)
    return "".join(rows) + (f"\n  and {more} more" if more else "")


# The block of a statement that an edit has taken out.
REMOVED = Piece(Settings(), (), None).root.block
UNDEFINED = Value("%<undefined>", UNKNOWN, None, REMOVED, 0)
