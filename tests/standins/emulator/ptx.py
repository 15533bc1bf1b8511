"""Translating PTX, the assembly language that NVRTC writes, to C++ that runs on the emulator's scheduler.

This module knows the syntax of PTX, and ptx.h knows what each instruction does. A register becomes a 64-bit variable,
and an instruction becomes a call:

    add.s32 %r2, %r1, 4;
    ptx_r[2] = Execute<instructions::add<s32>, false>::on((u64)ptx_r[1], 4ull);
"""

import re
from dataclasses import dataclass

from standins import emulator

_KNOWN_INSTRUCTIONS = frozenset(
    re.findall(
        r"^(?:template <.*?>|inline) \w+ (\w+)\(",
        (emulator.HERE / "ptx.h").read_text().partition("namespace instructions {")[2],
        re.MULTILINE,
    )
)
# These modifiers change nothing for threads that take turns on one core, and rounding to nearest is the default.
# All memory but the shared kind has the host's addresses.
_IDLE_MODIFIERS = {"rn", "uni", "volatile", "nc", "relaxed", "gpu", "global", "local", "param", "const"}
_RESERVED_IN_CPP = {"and", "or", "xor", "not"}
_SPECIAL_REGISTERS = {
    "%tid.x": "emulator_thread()",
    "%ntid.x": "emulator_block_size()",
    "%ctaid.x": "emulator_block()",
    "%nctaid.x": "emulator_grid_size()",
}

# Unoptimised code can give each temporary of a statement a place of its own.
_STACK_BYTES_OF_A_STATEMENT = 32

_TYPE = re.compile(r"[bsu](8|16|32|64)|f(32|64)|pred")
# Comments, and the directives that say nothing of what the code does.
_IGNORED = re.compile(r"//.*|^\s*\.(version|target|address_size|maxntid|pragma)\b.*", re.MULTILINE)
_VARIABLE = re.compile(
    r"(?:\.(?:visible|weak) )?\.(?P<space>global|const|shared|local|param) (?:\.align (?P<alignment>\d+) )?"
    r"\.(?P<type>\w+) (?P<name>[\w$]+)(?:\[(?P<length>\d+)\])?(?: = \{?(?P<values>[^{}]*)\}?)?"
)
_FUNCTION = re.compile(
    r"^(?:\.(?:visible|weak) )?\.(?P<kind>entry|func)\s*(?:\((?P<result>[^)]*)\))?\s*(?P<name>[\w$]+)\s*"
    r"(?:\((?P<parameters>[^)]*)\))?\s*(?:\.noreturn\s*)?(?:;|\{(?P<body>.*?)^\}$)",
    re.MULTILINE | re.DOTALL,
)
# A brace that opens or closes a scope, a label, or a statement.
_PIECE_OF_BODY = re.compile(r"\s*([{}]|[\w$]+:(?!:)|[^;]+;)")
# Commas inside braces and parentheses do not end an operand.
_OPERAND = re.compile(r"\{.*?\}|\(.*?\)|[^,\s][^,]*")


class UnknownPtx(NotImplementedError):
    pass


def build(ptx):
    """Return the path of a library with the kernels of some PTX, for `emulator.Module` to load."""
    return emulator.link_with_scheduler(translate(ptx), "-O1", "-fwrapv", "-fno-strict-aliasing")


def translate(ptx):
    return _Translator(_IGNORED.sub("", ptx)).code()


@dataclass(frozen=True)
class _Variable:
    """A variable that lives in memory, and not in a register."""

    space: str
    name: str
    type: str
    length: int
    alignment: int
    values: list[str]

    @classmethod
    def parse(cls, declaration):
        declaration = " ".join(declaration.split())
        found = _VARIABLE.fullmatch(declaration)
        if found is None:
            raise UnknownPtx(f"ptx.py cannot read the declaration `{declaration}`.")
        alignment = int(found["alignment"] or _size_of(found["type"]))
        values = _operands(found["values"] or "")
        return cls(found["space"], found["name"], found["type"], int(found["length"] or 1), alignment, values)

    @property
    def n_bytes(self):
        return self.length * _size_of(self.type)

    def declaration(self):
        return f"alignas({self.alignment}) b{8 * _size_of(self.type)} {_identifier(self.name)}[{self.length}]"


@dataclass(frozen=True)
class _Opcode:
    """The parts of an opcode such as `ld.shared.v2.u32`. `name` is that of its function in ptx.h."""

    name: str
    types: list[str]
    n_elements: int
    is_shared: bool
    flushes_to_zero: bool

    @classmethod
    def parse(cls, text):
        parts = [part for part in text.split(".") if part not in _IDLE_MODIFIERS]
        types = [part for part in parts if _TYPE.fullmatch(part)]
        vectors = [part for part in parts if part in ("v2", "v4")]
        # For every other instruction, `shared` only says how to read the address.
        left_out = {*types, *vectors, "ftz"} if parts[0] == "cvta" else {*types, *vectors, "ftz", "shared"}
        name = "_".join(part for part in parts if part not in left_out)
        return cls(
            name=f"{name}_" if name in _RESERVED_IN_CPP else name,
            types=types,
            n_elements=int(vectors[0][1:]) if vectors else 1,
            is_shared="shared" in parts,
            flushes_to_zero="ftz" in parts,
        )

    def call(self, *arguments):
        types = f"<{', '.join(self.types)}>" if self.types else ""
        ftz = str(self.flushes_to_zero).lower()
        return f"Execute<instructions::{self.name}{types}, {ftz}>::on({', '.join(arguments)})"


class _Translator:
    """Translates the PTX of one module."""

    def __init__(self, ptx):
        self._ptx = ptx
        self._shared_offsets = {}
        self._shared_bytes = 0
        self._register_arrays = set()
        # It counts the variables of every function, as if all were running at once.
        self._stack_bytes = 0

    def code(self):
        lines = []
        for declaration in _FUNCTION.sub("", self._ptx).split(";")[:-1]:
            variable = _Variable.parse(declaration)
            # NVRTC declares every constant of the source, although it folds most of them into the code.
            if len(re.findall(rf"(?<![\w$]){re.escape(variable.name)}(?![\w$])", self._ptx)) > 1:
                lines.append(self._declare(variable))
        for function in _FUNCTION.finditer(self._ptx):
            lines += self._function(function)
        lines.append(f'extern "C" unsigned long emulator_more_stack_bytes() {{ return {self._stack_bytes}; }}')
        return "\n".join([f"constexpr unsigned SHARED_BYTES = {self._shared_bytes};", '#include "ptx.h"', *lines])

    def _declare(self, variable):
        if variable.space == "shared":
            offset = self._shared_bytes + -self._shared_bytes % variable.alignment
            self._shared_offsets[variable.name] = offset
            self._shared_bytes = offset + variable.n_bytes
            return ""
        if variable.space in ("global", "const"):
            values = ", ".join(f"(b{8 * _size_of(variable.type)}){self._value(value)}" for value in variable.values)
            return f"{variable.declaration()} = {{{values}}};"
        self._stack_bytes += variable.alignment + variable.n_bytes
        # Like the emulator's shared memory, these start as rubbish.
        return f"{variable.declaration()}; __builtin_memset({_identifier(variable.name)}, 0xA5, {variable.n_bytes});"

    def _function(self, function):
        """Translate a function or its prototype. It takes a pointer to its result, and one to each parameter."""
        name = function["name"]
        slots = [
            _Variable.parse(text) for text in _operands(f"{function['result'] or ''},{function['parameters'] or ''}")
        ]
        pointers = ", ".join(f"void* {_identifier(slot.name)}" for slot in slots)
        # Optimising a body of 10,000 statements would take minutes. The instructions that it calls are optimised.
        head = f'__attribute__((optimize("O0"))) static void {_identifier(name)}({pointers})'
        if function["body"] is None:
            return [f"{head};"]
        lines = [head, "{", *map(self._piece, _PIECE_OF_BODY.findall(function["body"])), "}"]
        if function["kind"] == "entry":
            (arguments,) = slots
            lines.append(f'extern "C" void call_{name}(void* args) {{ {_identifier(name)}(args); }}')
            lines.append(f'extern "C" int size_of_{name}() {{ return {arguments.n_bytes}; }}')
        return lines

    def _piece(self, text):
        if text in "{}":
            return text
        if text.endswith(":"):
            return f"{_identifier(text[:-1])}:;"
        statement = " ".join(text[:-1].split())
        self._stack_bytes += _STACK_BYTES_OF_A_STATEMENT
        if statement.startswith(".reg "):
            return self._declare_registers(statement.split(maxsplit=2)[2])
        if statement.startswith("."):
            return self._declare(_Variable.parse(statement))
        if statement.startswith("@"):
            guard, instruction = statement[1:].split(maxsplit=1)
            return f"if ({self._value(guard)}) {{ {self._instruction(instruction)} }}"
        return self._instruction(statement)

    def _declare_registers(self, names):
        # `%r<15>` declares %r0 to %r14.
        if numbered := re.fullmatch(r"(%\w+)<(\d+)>", names):
            self._register_arrays.add(numbered[1])
            self._stack_bytes += 8 * int(numbered[2])
            return f"u64 {_identifier(numbered[1])}[{numbered[2]}];"
        return f"u64 {', '.join(map(_identifier, _operands(names)))};"

    def _instruction(self, text):
        opcode_text, _, rest = text.partition(" ")
        opcode, operands = _Opcode.parse(opcode_text), _operands(rest)
        if opcode.name == "bra":
            return f"goto {_identifier(operands[0])};"
        if opcode.name == "ret":
            return "return;"
        if opcode.name == "call":
            return _call(operands)
        if opcode.name not in _KNOWN_INSTRUCTIONS:
            raise UnknownPtx(f"The instruction `{text}` is unknown. Add `{opcode.name}` to {emulator.HERE / 'ptx.h'}.")
        if opcode.name in ("ld", "st"):
            return self._load_or_store(opcode, *operands)
        if opcode.name == "mov" and "{" in rest:
            return self._pack_or_unpack(opcode, *operands)
        # An instruction with no type has no result, and neither has `nanosleep`.
        if not opcode.types or opcode.name == "nanosleep":
            return f"{opcode.call(*(self._source(opcode, operand) for operand in operands))};"
        result = opcode.call(*(self._source(opcode, operand) for operand in operands[1:]))
        if opcode.name.startswith("shfl") and "|" in operands[0]:
            value, is_within = map(self._register, operands[0].split("|"))
            return f"{value} = {result}; {is_within} = {value} >> 32;"
        return f"{self._register(operands[0])} = {result};"

    def _load_or_store(self, opcode, first, second):
        registers, place = (first, second) if opcode.name == "ld" else (second, first)
        steps = [f"const u64 address = {self._address(opcode, place)};"]
        for index, register in enumerate(_operands(registers.strip("{}"))):
            address = f"address + {index * _size_of(opcode.types[0])}"
            if opcode.name == "st":
                steps.append(f"{opcode.call(address, self._value(register))};")
            elif register != "_":
                steps.append(f"{self._register(register)} = {opcode.call(address)};")
        return f"{{ {' '.join(steps)} }}"

    def _pack_or_unpack(self, opcode, target, source):
        """Translate a `mov` between one register and several narrower ones, of which the lowest comes first."""
        is_unpacking = target.startswith("{")
        parts = _operands((target if is_unpacking else source).strip("{}"))
        width = 8 * _size_of(opcode.types[0]) // len(parts)
        shifts = [(part, index * width) for index, part in enumerate(parts) if part != "_"]
        if is_unpacking:
            return " ".join(f"{self._register(part)} = {self._value(source)} >> {shift};" for part, shift in shifts)
        packed = " | ".join(f"(u64)(b{width}){self._value(part)} << {shift}" for part, shift in shifts)
        return f"{self._register(target)} = {packed};"

    def _source(self, opcode, operand):
        return self._address(opcode, operand) if operand.startswith("[") else self._value(operand)

    def _address(self, opcode, operand):
        """Translate an operand such as `[%rd4+8]`, with the checks that a GPU would make of the access."""
        base, _, offset = operand.strip("[]").partition("+")
        address = f"{self._value(base)} + {offset or 0}"
        n_bytes = opcode.n_elements * _size_of(opcode.types[0]) if opcode.types else 1
        if opcode.is_shared:
            address = f"in_shared({address}, {n_bytes})"
        return f"aligned({address}, {n_bytes})"

    def _value(self, operand):
        """Return an expression for the bits of a register or a number, or for the address of a variable."""
        if operand in _SPECIAL_REGISTERS:
            return _SPECIAL_REGISTERS[operand]
        if operand in self._shared_offsets:
            return f"{self._shared_offsets[operand]}ull"
        if operand.startswith("!"):
            return f"!{self._value(operand[1:])}"
        # A real number is written as its bits in hexadecimal.
        if re.fullmatch(r"0[fd][0-9A-F]+", operand, re.IGNORECASE):
            return f"0x{operand[2:]}ull"
        if re.fullmatch(r"-?(\d+|0x[0-9A-F]+)U?", operand, re.IGNORECASE):
            return f"{operand.removesuffix('U')}ull"
        return f"(u64){self._register(operand)}"

    def _register(self, name):
        if not re.fullmatch(r"%?[\w$]+", name):
            raise UnknownPtx(f"ptx.py cannot read the operand `{name}`.")
        prefix = name.rstrip("0123456789")
        if prefix in self._register_arrays:
            return f"{_identifier(prefix)}[{name.removeprefix(prefix)}]"
        return _identifier(name)


def _call(operands):
    """Translate the operands of `call (result), function, (parameters)`, where either list may be absent."""
    (function,) = (operand for operand in operands if not operand.startswith("("))
    slots = [slot for operand in operands if operand != function for slot in _operands(operand.strip("()"))]
    return f"{_identifier(function)}({', '.join(map(_identifier, slots))});"


def _operands(text):
    return [operand.strip() for operand in _OPERAND.findall(text)]


def _identifier(name):
    return "ptx_" + name.removeprefix("%").replace("$", "_")


def _size_of(type_name):
    return int(type_name[1:]) // 8
