"""Cuts text into statements by brackets, strings, comments and the few ways that a statement can start.

MLIR has no terminator, so a statement runs until the next one starts. What is cut at one place depends
on at most the next two statements, which lets an edit be rescanned locally.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate, takewhile

from spirv_mlir.ir.ops import Brace, Label, Op, Part, Separator, Tail
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.ops import op_rows, op_spec
from spirv_mlir.syntax.bulk import LongLines
from spirv_mlir.syntax.ops.known_guests import GUEST_RULES, SHORT_NAMES, STRICT_GUESTS
from spirv_mlir.syntax.statements.locations import OPENING, defined_location, is_location, location_start
from spirv_mlir.syntax.statements.slashes import HIDDEN_SLASH, may_hide_slashes, slashes_hidden
from spirv_mlir.syntax.statements.twins import twin_key
from spirv_mlir.text.limits import MAX_BRACKET_DEPTH, MAX_STATEMENT_TOKENS
from spirv_mlir.text.noise import BYTE_ORDER_MARK, ESCAPE, colours_blanked, without_colours
from spirv_mlir.text.statement import QUOTED_PERCENT, Page

PAGE_SIZE = 256
_LINES_AT_ONCE = 128
SEPARATOR = "// -----"

_NAME = r"%(?:\d+|[\w$.-]*)"
_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*'
_GAP = r"\s*(?://(?! -----)[^\n]*\n\s*)*"
_RESULT = rf"%[\w$.-]*(?![\w$.-])(?:{_GAP}:{_GAP}\d+)?"
_RESULTS = rf"{_RESULT}(?:{_GAP},{_GAP}{_RESULT}){{0,9999}}{_GAP}=(?![=>])"
_DOTTED = r"[A-Za-z_]\w*\.[\w$.]*(?![\w$.])"
_GENERIC = rf'"[A-Za-z_]\w*(?:\.[^"\n]*"{_GAP}\(|" *\((?=[%)]))'


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.ASCII)


_split_names = _pattern(f"({_NAME})").split
_MASKED = _pattern(rf'{_STRING}"?|//[^\n]*|{_NAME}')
_TOP_TOKEN = _pattern(rf'{_STRING}"?|//[^\n]*|[%^#!@][\w$.-]*|[\w$.]+|[-=]>|\S')
_NESTED_TOKEN = _pattern(rf'{_STRING}"?|//[^\n]*|[-=]>|[()\[\]<>{{}}\n]')
_SKIP = _pattern(_GAP)
_RESULT_LIST = _pattern(rf"{_RESULTS}{_GAP}({_DOTTED}|{_GENERIC}|call\b|constant\b)?")
# Starts that cannot be the continuation of anything, even inside brackets.
_SURE_START = _pattern(
    rf"{_RESULT}(?:, ?{_RESULT}){{0,64}} ?= ?(?:{_DOTTED}|{_GENERIC})|{_DOTTED}[ \t]+[%@^\"\w]"
    r"|spirv\.(?:[A-Z]|mlir\.)|\^[\w$.-]+(?:\([^()\n]*\))?:|return\b(?![ \t]*[=,])|// -----"
)
_OP_WITHOUT_OPERANDS = _pattern(rf"{_DOTTED} ?[{{(]")
_CLEAR_LINE_START = _pattern(r"[ \t]*(?:\}|(?:%[\w$.-]+ = )?\"?spirv\.\w)")
_LABEL_LINE = _pattern(r" *\^\w+(?:\([%\w:, <>!.]*\))?:(?: *//.*)?")
_OP_START = _pattern(rf"(?:%(?::\d+)?(?:, ?%(?::\d+)?)* ?= ?)?(?:{_DOTTED}|\"spirv\.[\w.]+\"\()")
_REGION_START = _pattern(rf"{_RESULTS}|\^|{_GENERIC}|([A-Za-z_][\w$.]*)(?![\w$.]){_GAP}([=,}}]?)|// -----|\Z")
# Tells an op in generic form from a name that a guest quotes, as in `pdl.operation "a.b"(%x : !pdl.value)`.
_GENERIC_OPERANDS = _pattern(rf"{_GAP}\([^():]{{0,9999}}\){_GAP}[:\[<({{]")
# Neither a dictionary's entry nor an alias's definition.
_LISTED_ATTRIBUTE = _pattern(r"#[\w$.-]+(?![\w$.-]|\s*=)")
_DECLARATION = _pattern(r"func\.func\s+(?:private|nested)\b|<\s*Import\s*>")
_ENDS_BLOCK = ("return", "yield", "terminator", "_end")
_OPENER_OF = {")": "(", "]": "[", "}": "{", ">": "<"}
# After these a statement cannot end.
_CONTINUES = frozenset({"=", ",", ":", "->", "wraps"})
_ALWAYS_HAVE_BODIES = ops_that(Effect.IS_CONSTRUCT) | {"builtin.module", "spirv.module"}
_HAVE_BODIES = _ALWAYS_HAVE_BODIES | {"func.func", "spirv.func", "spirv.ARM.Graph"}

# Lines, with their names masked, that are known to be one whole op: its shape, column and count of names. A
# line with a symbol or a location stands under its `_line_key`, for all that are like it.
_whole_lines: dict[str, tuple[str, int, int]] = {}
# What those lines have before a location, and its column. This is quicker to ask than `_line_key`.
_located_lines: dict[str, int] = {}
# Masked lines that have only a label, with its colon: its shape and column.
_label_lines: dict[str, tuple[str, int]] = {}


def is_separator(line: str) -> bool:
    return without_colours(line).lstrip(" \t").startswith(SEPARATOR)


def mask(text: str) -> tuple[str, list[str]]:
    """A statement's shape and its names."""
    if '"' not in text and "//" not in text:
        parts = _split_names(text)
        return "%".join(parts[::2]).rstrip(), parts[1::2]
    names: list[str] = []

    def masked(match: re.Match[str]) -> str:
        token = match[0]
        if token[0] == "/":
            return " " * len(token)
        if token[0] == '"' and not _is_unterminated(token):
            return token.replace("%", QUOTED_PERCENT)
        parts = _split_names(token)
        names.extend(parts[1::2])
        return "%".join(parts[::2])

    return _MASKED.sub(masked, text).rstrip(), names


def _is_unterminated(string: str) -> bool:
    body = string[1:-1]
    return len(string) < 2 or string[-1] != '"' or (len(body) - len(body.rstrip("\\"))) % 2 == 1


def _line_key(masked: str) -> str:
    if located := location_start(masked):
        masked = masked[:located]
    return (twin_key(masked) or (masked,))[0] + "\n" * bool(located)


def _column_of_like(masked: str, before_location: str) -> int | None:
    """The column of a line, if one like it is known to be a whole op."""
    if (known := _whole_lines.get(key := _line_key(masked))) is None:
        return None
    if key.endswith("\n"):
        _located_lines[before_location] = known[1]
    return known[1]


def _ends_before(op: Part, line: str) -> bool:
    """Whether an op that could end with its line surely does, given the next."""
    if _CLEAR_LINE_START.match(line):
        return True
    return op.shape.startswith("spirv.Branch") and _LABEL_LINE.fullmatch(line) is not None


def _readable(lines: list[str], first_line: int) -> tuple[list[str], str]:
    """The lines, and their text, with blanks for all that is neither IR nor a plain comment."""
    given, text = lines, "\n".join(lines)
    if not first_line and text.startswith(BYTE_ORDER_MARK):
        lines = [" " + lines[0][1:], *lines[1:]]
    if ESCAPE in text:
        lines = [colours_blanked(line) if ESCAPE in line else line for line in lines]
    if "\0" in text:
        lines = [re.sub(rf'({_STRING}")|\0', lambda found: found[1] or " ", line) for line in lines]
    if "/" in text:
        lines = [_with_plain_comment(line) if "/" in line and "//" in line else line for line in lines]
    return lines, text if lines == given else "\n".join(lines)


def _with_plain_comment(line: str) -> str:
    if may_hide_slashes(line):
        return slashes_hidden(line)
    return "" if SEPARATOR in line and is_separator(line) else line


def scan(lines: list[str], first_line: int, long_lines: LongLines) -> list[Part]:
    """The statements of some lines, of which the first is `first_line` of its file."""
    if taken := long_lines.among(lines):
        short = [taken[row].short if row in taken else line for row, line in enumerate(lines)]
        if long_lines.restore(statements := _scan(short, first_line), taken):
            return statements
    return _scan(lines, first_line)


def _scan(lines: list[str], first_line: int) -> list[Part]:
    lines, text = _readable(lines, first_line)
    if len(_whole_lines) + len(_located_lines) + len(_label_lines) > 50_000:
        for table in (_whole_lines, _located_lines, _label_lines):
            table.clear()
    statements: list[Part] = []
    cutter = _Cutter(lines, text, statements)
    whole_line, page, new = _whole_lines.get, cutter.page, Op.__new__
    # The rows above this one are cut.
    resume = 0
    for first in range(0, len(lines), _LINES_AT_ONCE):
        parts = _split_names("\n".join(lines[first : first + _LINES_AT_ONCE]))
        names, passed = parts[1::2], 0
        for row, masked in enumerate("%".join(parts[::2]).split("\n"), first):
            if row >= resume and (known := whole_line(masked)):
                # Nearly every line comes this way, and a call of `Op(…)` would add a quarter.
                op = new(Op)
                op.shape, op.column, count = known
                op.names = names[passed : (passed := passed + count)]
                op.page, op.row, op.brace = page, row, None
                op.parts = ()
                statements.append(op)
                continue
            own = names[passed : (passed := passed + masked.count("%"))]
            if row >= resume:
                resume = cutter.cut_line(row, masked, own)
    page.line = first_line
    for statement in statements if HIDDEN_SLASH in text else ():
        statement.shape = statement.shape.replace(HIDDEN_SLASH, "/")
    return statements


def paginate(statements: list[Part]) -> list[Page]:
    """Spreads statements over new pages, keeping their lines."""
    pages = []
    size = len(statements) // (len(statements) // PAGE_SIZE + 1) + 1
    for start in range(0, len(statements), size):
        page = Page(line := statements[start].line)
        for statement in statements[start : start + size]:
            statement.row += statement.page.line - line
            statement.page = page
        pages.append(page)
    return pages


class _Cutter:
    """The general way to cut, a token at a time, for the lines that `_whole_lines` does not have."""

    def __init__(self, lines: list[str], text: str, statements: list[Part]) -> None:
        self.lines, self.statements = lines, statements
        self.text = text
        self.line_starts = [0, *accumulate([len(line) + 1 for line in lines])]
        self.page = Page(0)
        # The statements after this many were taken for whole lines, and the last may yet run on.
        self.sure = 0
        # Whether the last statement cut was complete in itself.
        self.settled = self.cut_short = False
        # The few lines around an edit are mostly half typed, and not worth keeping.
        self.learns = len(lines) > 100

    def cut_line(self, row: int, masked: str, names: list[str]) -> int:
        """Takes a line that is not in `_whole_lines` as it stands. Returns the next row to take."""
        lines, statements, page = self.lines, self.statements, self.page
        head, _, place = masked.rpartition(OPENING)
        if (column := _located_lines.get(head)) is None or not is_location(place):
            if head[:1] == "#" and defined_location(lines[row]):
                aliases = list(takewhile(defined_location, map(lines.__getitem__, range(row, len(lines)))))
                statements += [Op(alias, [], page, at, 0) for at, alias in enumerate(aliases, row)]
                return row + len(aliases)
            column = _column_of_like(masked, head)
            if column is not None and self.learns and not head:
                _whole_lines[masked] = masked[column:], column, len(names)
        if column is not None:
            statements.append(Op(masked[column:], names, page, row, column))
            return row + 1
        following = row
        if len(statements) > self.sure and not _ends_before(statements[-1], lines[row]):
            following = self.cut_from(statements.pop().row, "")
        if following == row and (label := _label_lines.get(masked)):
            statements.append(Label(label[0], names, page, row, label[1]))
            following += 1
        elif following == row:
            following = self.cut_from(row, masked)
        self.sure = len(statements)
        return following

    def cut_from(self, row: int, masked: str) -> int:
        """Cuts statements from the start of a line until one starts a later line, whose row it returns."""
        text, first_row, made = self.text, row, len(self.statements)
        start = self.skip(self.line_starts[row])
        while start < len(text):
            row = bisect_right(self.line_starts, start, row) - 1
            if row > first_row and self.starts_line(start):
                break
            start = self.skip(self.cut(start, row))
        else:
            row = len(self.lines)
        if masked and self.learns and len(self.statements) == made + 1 and len(masked) < 2000:
            self.learn(self.statements[-1], first_row, masked)
        return row

    def learn(self, only: Part, row: int, masked: str) -> None:
        if only.row != row or only.brace or not masked.startswith(only.shape, only.column):
            return
        rest = masked[only.column + len(only.shape) :]
        if type(only) is Op and self.settled and not rest and _OP_START.match(only.shape):
            line = _line_key(masked)
            _whole_lines[line] = line[only.column :], only.column, len(only.names)
        elif type(only) is Label and "%" not in rest and _LABEL_LINE.fullmatch(masked):
            _label_lines[masked] = only.shape, only.column

    def skip(self, offset: int) -> int:
        return _SKIP.match(self.text, offset).end()  # type: ignore[union-attr]

    def starts_line(self, offset: int) -> bool:
        text = self.text
        while offset and text[offset - 1] in " \t":
            offset -= 1
        return not offset or text[offset - 1] == "\n"

    def line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    def cut(self, start: int, row: int) -> int:
        """Adds the statement at an offset, and returns where it ends."""
        text = self.text
        kind: type[Part] = Op
        opens = self.settled = False
        if text.startswith("//", start):
            end = self.line_end(start)
            if self.starts_line(start) and text.startswith(SEPARATOR, start):
                self.statements.append(Separator(text[start:end].replace("%", " "), [], self.page, row, 0))
            return end
        if text.startswith("{-#", start):
            found = _pattern(r"#-\}|\n[ \t]*// -----|\Z").search(text, start)
            end = found.end() if found and found[0] == "#-}" else found.start() if found else start
        elif text[start] == "^":
            kind, end = Label, self.label_end(start)
        else:
            kind = Tail if text[start] == "}" else Op
            end, opens = self.op_end(start, kind is Tail)
        shape, names = mask(text[start:end])
        column = start - self.line_starts[row]
        statement = kind(shape or text[start], names, self.page, row, column)
        if opens or kind is Tail:
            line = self.lines[row][:200]
            statement.brace = Brace(kind is Tail, opens, len(line) - len(line.lstrip(" \t")))
        self.statements.append(statement)
        return end

    def label_end(self, start: int) -> int:
        """Past a block's name, its arguments, and the colon if there is one. A successor has none."""
        text = self.text
        end = _TOP_TOKEN.match(text, start).end()  # type: ignore[union-attr]
        if text.startswith("(", offset := self.skip(end)):
            end, _ = self.brackets_end(offset, False)
            offset = self.skip(end)
        return offset + 1 if text.startswith(":", offset) else end

    def op_end(self, start: int, is_tail: bool) -> tuple[int, bool]:
        """Where an op's text ends, and whether that is at the `{` of a region."""
        text = self.text
        offset, previous = start + is_tail, "}" if is_tail else ""
        name = ""
        # An op that we know ends at any op name; a guest may have such words in its own syntax.
        known, has_regions, awaits_type = is_tail, True, False
        balanced, budget = True, 2 * MAX_STATEMENT_TOKENS + 100
        while token := _TOP_TOKEN.search(text, offset):
            word, at, offset = token[0], token.start(), token.end()
            if not (budget := budget - 1):
                return self.line_end(offset), False
            first = word[0]
            if first == "/" and word.startswith("//"):
                if word.startswith(SEPARATOR) and self.starts_line(at):
                    offset = at
                    break
                continue
            # A comment or a name that is only begun must not swallow the op on the next line.
            is_begun = not name and not is_tail and previous in ("/", "%")
            if is_begun and word not in _CONTINUES and self.starts_line(at):
                offset = at
                break
            if at > start and (
                self.starts_alias(word, at, previous, start, known and not is_tail)
                if first in "#!"
                else self.starts_statement(word, at, previous, name or is_tail, known)
            ):
                offset = at
                break
            if first == "}":
                if not awaits_type or self.starts_line(at):
                    offset = at
                    break
            elif first in "([<{":
                if first == "{" and has_regions and self.opens_region(at, previous, name):
                    return offset, True
                offset, opens = self.brackets_end(at, has_regions)
                if opens:
                    return offset, True
                word = text[offset - 1]
                balanced = balanced and _OPENER_OF.get(word) == first and not self.cut_short
            elif first == '"' and _is_unterminated(word):
                balanced = False
                if has_regions and word.rstrip().endswith("{"):
                    return at + len(word.rstrip()), True
            elif first == ":":
                awaits_type = False
            elif not name and not is_tail and (first.isalpha() or first in '_"#!'):
                name = SHORT_NAMES.get(word, word)
                row = op_rows().get(name)
                known = row is not None or name in STRICT_GUESTS or first in '"!'
                known = known or (first == "#" and text.startswith("=", self.skip(offset)))
                has_regions = name in _HAVE_BODIES or not known or first == '"'
                awaits_type = bool(row and previous == "=" and not has_regions and name != "spirv.Constant")
            previous = word
        else:
            offset = len(text)
        self.settled = balanced and previous not in _CONTINUES and name not in _HAVE_BODIES
        return offset, name in _HAVE_BODIES and self.lacks_its_brace(name, start, offset)

    def lacks_its_brace(self, name: str, start: int, end: int) -> bool:
        """Whether an indented body follows. Nesting it keeps a missing `{` down to one error."""
        text, following = self.text, self.skip(end)
        if not self.starts_line(following) or re.search(r"\{\s*\}", mask(text[start:end])[0]):
            return False
        if name not in _ALWAYS_HAVE_BODIES and not text.startswith(
            ("%", "spirv.Return", "return"), following
        ):
            return False
        if text.startswith("%", following) and _DECLARATION.search(text, start, end):
            # It needs no body, so indentation alone proves nothing.
            used = mask(text[following : self.line_end(following)])[1][1:]
            if set(mask(text[start:end])[1]).isdisjoint(used):
                return False
        deeper = following - text.rfind("\n", 0, following) > start - text.rfind("\n", 0, start)
        return deeper and not text.startswith(("}", "//"), following)

    def starts_alias(self, word: str, at: int, previous: str, start: int, known: bool) -> bool:
        """A guest may have `#name =` in its own syntax, on its first line or indented below it."""
        text, sign = self.text, self.skip(at + len(word))
        if "." in word or previous in (":", "->") or text[sign : sign + 1] != "=":
            return False
        value = self.skip(sign + 1)
        if text.startswith(">", sign + 1) or (not known and text.startswith("%", value)):
            return False
        if known or previous == "}" or text.startswith("loc(", value):
            return True
        return self.starts_line(at) and at - text.rfind("\n", 0, at) <= start - text.rfind("\n", 0, start)

    def starts_statement(self, word: str, at: int, previous: str, named: object, known: bool) -> bool:
        text, first = self.text, word[0]
        # What follows a finished op on a new line is a statement, even if it lacks its `=` or `:`.
        finished = known and previous not in _CONTINUES and previous != named and self.starts_line(at)
        if first == "%":
            if previous == "," and not (_SURE_START.match(text, at) and named and self.starts_line(at)):
                return False
            results = _RESULT_LIST.match(text, at)
            if results is None:
                return finished and text.startswith(" spirv.", at + len(word))
            if "," in results[0] and (
                (previous == named and (spec := op_spec(previous)) and spec.operands)
                or ("\n" in results[0].partition("=")[0] and not self.starts_line(at))
            ):
                return False  # Half-typed operands, which run on into the next op's result.
            if results[1] or not self.starts_line(at):
                return bool(results[1])
            # In a guest's region an op may go without its dialect, as in `%sum = add %x, %y`.
            undotted = text[results.end() : results.end() + 1].isalpha()
            introduced = previous in _CONTINUES or previous == "affine.for"
            return (undotted and not introduced) or (known and previous != "}")
        if first == "^":
            end = self.label_end(at)
            # A guest's last successor may stand before its types, as in `unwind ^pad : (i32) -> i32`.
            is_label = text[end - 1] == ":" and (known or not text.startswith(("(", "!"), self.skip(end)))
            return is_label or (finished and previous != "}")
        if first == "{":
            return text.startswith("{-#", at)
        if not named or not (first == '"' or first.isalpha() or first == "_"):
            return False
        if first == '"':
            after = at + len(word)
            begun = "." in word or (self.starts_line(at) and text.startswith(("(%", "()"), after))
            is_op = previous not in ("=", "wraps", "@") and (
                (known and begun and text.startswith("(", self.skip(after)))
                or _GENERIC_OPERANDS.match(text, after) is not None
            )
        else:
            is_op = "." in word or (word in SHORT_NAMES and word != "constant")
        if not is_op:
            return False
        ours = word.lstrip('"').startswith("spirv.") or word in GUEST_RULES or word == "return"
        return ours or self.starts_line(at) or (known and previous not in _CONTINUES)

    def opens_region(self, at: int, previous: str, name: str) -> bool:
        """Tells a region's `{` from that of a dictionary. `{}` is left to the grammar."""
        text = self.text
        inside = self.skip(at + 1)
        if text.startswith("}", inside) or previous == "attributes":
            return False
        if name in _HAVE_BODIES:
            return True
        first = _REGION_START.match(text, inside)
        if first is None:
            return False
        if first[2] == "}":
            # After the `)` of the generic form, even `{vm.yield}` is a dictionary.
            if previous == ")" and name[:1] in ("", '"'):
                return False
            is_guest = name[:1] not in ("", '"')
            is_placed = previous in ("(", ",", "else") or (is_guest and "\n" in text[at:inside])
            return first[1] in op_rows() or first[1].endswith(_ENDS_BLOCK) or (is_placed and "." in first[1])
        return not first[2]

    def brackets_end(self, start: int, has_regions: bool) -> tuple[int, bool]:
        """Past the bracket that closes the one at `start`, or past a `{` inside it that opens a region.

        Unclosed brackets end where a statement surely starts.
        """
        text = self.text
        stack = [text[start]]
        counts = dict.fromkeys("([<{", 0) | {text[start]: 1}
        self.cut_short = True
        for token in _NESTED_TOKEN.finditer(text, start + 1):
            word, at = token[0], token.start()
            if word in counts:
                if word == "{" and has_regions and self.opens_nested_region(at, len(stack) == counts["("]):
                    return at + 1, True
                if len(stack) > 20 * MAX_BRACKET_DEPTH:
                    return self.line_end(at), False
                stack.append(word)
                counts[word] += 1
            elif word in _OPENER_OF:
                opener = _OPENER_OF[word]
                if word == "}" and not counts["{"] and (len(stack) == 1 or self.starts_line(at)):
                    return at, False
                if counts[opener] and (word != ">" or stack[-1] == "<"):
                    while (popped := stack.pop()) != opener:
                        counts[popped] -= 1
                    counts[opener] -= 1
                    if not stack:
                        self.cut_short = False
                        return at + 1, False
            elif word == "\n":
                following = at + 1
                while text[following : following + 1] in (" ", "\t"):
                    following += 1
                if _SURE_START.match(text, following):
                    return at, False
            elif word[0] == '"' and _is_unterminated(word):
                return at, False
        return len(text), False

    def opens_nested_region(self, at: int, only_in_parentheses: bool) -> bool:
        if only_in_parentheses:
            previous = self.text[max(at - 200, 0) : at].rstrip()[-1:]
            if previous in "(," and _LISTED_ATTRIBUTE.match(self.text, self.skip(at + 1)):
                return True
            return self.opens_region(at, previous if previous in "(," else "", "")
        inside = self.skip(at + 1)
        starts_op = _SURE_START.match(self.text, inside) or _OP_WITHOUT_OPERANDS.match(self.text, inside)
        return "\n" in self.text[at:inside] and starts_op is not None
