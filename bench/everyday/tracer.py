"""Follows one thread through sm_90 SASS, to count what it executes after ptxas.

The thread runs alone: a shuffle returns its own value, a vote is unanimous, shared memory holds ones, and
MUFU is exact. Waits for loads come from the scoreboard bits of each instruction. It knows nothing of time.

The opcode NAME, and its uniform form UNAME, is the method `op_name` of `Thread`.
"""

import math
import operator
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from bits import WORD, extend, from_bits, look_up, saturate, to_bits
from sass import NO_SCOREBOARD, Instruction, Kernel

PARAMETERS_AT = 0x210  # in constant bank 0, which starts with the sizes of the block and of the grid
LONGEST_PATH = 2_000_000
IDLE = {
    "NOP",
    "BSSY",
    "BSYNC",
    "BREAK",
    "BMOV",
    "YIELD",
    "WARPSYNC",
    "ENDCOLLECTIVE",
    "NANOSLEEP",
    "DEPBAR",
    "BAR",
    "MEMBAR",
    "FENCE",
    "ERRBAR",
    "CGAERRBAR",
    "CCTL",
    "RED",
    "REDG",
    "STS",
}
# Their results come from other threads.
COOPERATIVE = {"SHFL", "REDUX", "MATCH", "LDS", "ATOMS", "ATOM", "ATOMG"}
GLOBAL_ACCESSES = {"LD", "LDG", "ST", "STG", "ATOM", "ATOMG", "RED", "REDG"}
ALIASES = {
    "S2R": "MOV",
    "S2UR": "MOV",
    "R2UR": "MOV",
    "VOTEU": "VOTE",
    "UP2UR": "P2R",
    "UR2UP": "R2P",
    "LD": "LDG",
    "ST": "STG",
    "ATOM": "ATOMG",
    "I2FP": "I2F",
    "IMNMX": "VIMNMX",
    "VIMNMX3": "VIMNMX",
    "DSETP": "FSETP",
    "DADD": "FADD",
    "DMUL": "FMUL",
    "DFMA": "FFMA",
    "IADD": "VIADD",
}
INTEGERS = {f"{sign}{bits}": (sign == "S", bits) for sign in "US" for bits in (8, 16, 32, 64)}
SCALES = {"D8": 0.125, "D4": 0.25, "D2": 0.5, "M2": 2, "M4": 4, "M8": 8}
ROUNDINGS: dict[str, Callable[[float], int]] = {
    "RN": round,
    "TRUNC": math.trunc,
    "FLOOR": math.floor,
    "CEIL": math.ceil,
}
COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
    "EQ": operator.eq,
    "NE": operator.ne,
}
MUFU: dict[str, Callable[[float], float]] = {
    "RCP": lambda x: 1 / x if x else math.copysign(math.inf, x),
    "RSQ": lambda x: x**-0.5 if x > 0 else math.inf if x == 0 else math.nan,
    "SQRT": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "EX2": lambda x: 2.0 ** min(x, 200),
    "LG2": lambda x: math.log2(x) if x > 0 else -math.inf if x == 0 else math.nan,
    "SIN": lambda x: math.sin(math.tau * x),
    "COS": lambda x: math.cos(math.tau * x),
    "TANH": math.tanh,
}


class Untraceable(Exception):
    """The thread does something that this module cannot follow."""


@dataclass
class Position:
    grid: list[int]
    block: list[int]
    ctaid: list[int]
    tid: list[int]


class Memory:
    """The device's allocations at one moment: their starts and sizes, and their contents in a row."""

    def __init__(self, allocations: list[list[int]], contents: bytes) -> None:
        self.allocations, self.contents = allocations, contents

    def read(self, address: int, size: int) -> bytes:
        offset = 0
        for start, length in self.allocations:
            if start <= address and address + size <= start + length:
                at = offset + address - start
                return self.contents[at : at + size]
            offset += length
        raise Untraceable(f"address {address:#x} is in no recorded allocation")


@cache
def is_predicate(arg: str) -> bool:
    return bool(re.fullmatch(r"!?U?P[0-9T]", arg))


@cache
def registers_from(arg: str, words: int) -> list[str]:
    """The registers that hold a value of so many words: none for RZ and PT, which ignore what is written."""
    if re.fullmatch(r"[US]?RZ|U?PT", arg):
        return []
    if not (match := re.fullmatch(r"(U?[RP])(\d+)", arg)):
        raise Untraceable(f"unknown operand {arg}")
    return [f"{match[1]}{int(match[2]) + k}" for k in range(words)]


@cache
def method_name(op: str) -> str:
    return "op_" + ALIASES.get(op, op.removeprefix("U")).lower()


class Thread:
    def __init__(self, kernel: Kernel, position: Position, parameters: bytes, memory: Memory) -> None:
        self.kernel, self.position, self.memory = kernel, position, memory
        self.bank = (
            struct.pack("6I", *position.block, *position.grid).ljust(PARAMETERS_AT, b"\0") + parameters
        )
        (x, y, z), (width, height, _) = position.tid, position.block
        lane = (x + width * (y + height * z)) % 32
        below, through = (1 << lane) - 1, (2 << lane) - 1
        self.registers = {
            "PT": 1,
            "UPT": 1,
            "SR_LANEID": lane,
            "SR_EQMASK": 1 << lane,
            "SR_LTMASK": below,
            "SR_LEMASK": through,
            "SR_GEMASK": WORD ^ below,
            "SR_GTMASK": WORD ^ through,
            "SR_CgaCtaId": 0,
            "SR_SWINHI": 0,
        }
        for axis, block, thread in zip("XYZ", position.ctaid, position.tid):
            self.registers |= {f"SR_CTAID.{axis}": block, f"SR_TID.{axis}": thread}
        self.stack: dict[int, int] = {}
        self.stores: dict[int, int] = {}  # the bytes that it has written to global memory
        self.path: list[Instruction] = []
        # How often it waited for a global load that it had issued since its last such wait.
        self.waits = 0
        self.widest = 0  # the most bytes that one instruction has moved to or from global memory
        self.cooperates = False

    def run(self) -> "Thread":
        at: int | None = 0
        pending = 0
        while at is not None:
            i = self.kernel.code[at]
            self.path.append(i)
            if i.awaits & pending:
                self.waits, pending = self.waits + 1, 0
            try:
                if len(self.path) > LONGEST_PATH:
                    raise Untraceable(f"the thread has not ended after {LONGEST_PATH} instructions")
                if i.guard and not self.get(i.guard):
                    at += 16
                    continue
                at = self.step(i)
            # The built-in errors come from a form of an instruction that its method does not know.
            except (Untraceable, AttributeError, LookupError, TypeError, ValueError) as error:
                place = f"{self.kernel.name} at {i.address:#x}, `{i.text}`"
                raise Untraceable(f"tracer.py cannot follow {place}: {error}") from None
            if i.op in ("LDG", "LD") and i.sets != NO_SCOREBOARD:
                pending |= 1 << i.sets
        return self

    def step(self, i: Instruction) -> int | None:
        """Executes an instruction. Returns the address of the next, if there is one."""
        # A load may have a second guard, as its last operand.
        if i.op in GLOBAL_ACCESSES and (not is_predicate(i.args[-1]) or self.get(i.args[-1])):
            self.widest = max(self.widest, i.size)
        if i.op in ("BRA", "EXIT", "CALL"):
            conditions = [arg for arg in i.args if is_predicate(arg)]
            if "DIV" not in i.mods and all(map(self.get, conditions)):  # the warp never diverges
                return None if i.op == "EXIT" else self.get(i.args[-1])
        elif i.op == "RET":
            return self.get(i.args[0].split()[0])
        elif i.op not in IDLE:
            if not (method := getattr(self, method_name(i.op), None)):
                raise Untraceable(f"unknown opcode {i.op}; add the method `{method_name(i.op)}`")
            self.cooperates |= i.op in COOPERATIVE
            method(i, *i.args)
        return i.address + 16

    # Operands

    def get(self, arg: str, words: int = 1) -> int:
        if words == 1 and arg in self.registers:
            return self.registers[arg]
        mask = (1 << 32 * words) - 1
        if arg.startswith(("0x", "-0x")):
            return int(arg, 16) & mask
        if arg[0] == "!":
            return 1 - self.get(arg[1:])
        if arg[0] in "~-":  # a negated 0 keeps its 33rd bit, which is the carry of a subtraction
            return (self.get(arg[1:], words) ^ mask) + (arg[0] == "-")
        if arg[0] == "c":
            return self.constant(arg, 4 * words)
        return sum(self.registers.get(name, 0) << 32 * k for k, name in enumerate(registers_from(arg, words)))

    def put(self, arg: str, value: int, words: int = 1) -> None:
        for k, name in enumerate(registers_from(arg, words)):
            self.registers[name] = int(value) >> 32 * k & WORD

    def constant(self, arg: str, size: int) -> int:
        bank, offset = re.findall(r"^c\[(\w+)\]\[(.*)\]$", arg)[0]
        # The address of a static: it may be fetched early for a panic, but cannot be read through.
        if bank == "0x4":
            return 0
        if bank != "0x0":
            raise Untraceable(f"constant bank {bank} is not recorded")
        at = sum(map(self.get, offset.split("+"))) & WORD
        return int.from_bytes(self.bank[at : at + size], "little")

    def number(self, i: Instruction, arg: str) -> int:
        return extend(self.get(arg), "U32" not in i.mods)

    def narrow(self, arg: str, is_signed: bool, bits: int) -> int:
        """An integer of any width. `R0.B1` and `R0.H1` start at that byte or half."""
        name, _, part = arg.partition(".")
        shift = {"B": 8, "H": 16}[part[0]] * int(part[1]) if part else 0
        return extend(self.get(name, 2 if bits == 64 else 1) >> shift, is_signed, bits)

    def real(self, arg: str, words: int = 1) -> float:
        if arg[0] == "-":
            return -self.real(arg[1:], words)
        if arg[0] == "|":
            return abs(self.real(arg.strip("|"), words))
        if arg[0] in "RUc":
            return from_bits(self.get(arg, words), words)
        return math.nan if "NAN" in arg else float(arg)

    def address(self, arg: str) -> int:
        terms = arg[arg.rindex("[") + 1 : -1].split("+")
        return sum(self.get(term.split(".")[0], 1 if ".U32" in term else 2) for term in terms) % 2**64

    def combine(self, i: Instruction, holds: bool, other: str) -> bool:
        join = i.choose({"AND": operator.and_, "OR": operator.or_}, operator.xor)
        return bool(join(holds, self.get(other)))

    # Moves

    def op_mov(self, i: Instruction, out: str, source: str, *rest: str) -> None:
        if is_predicate(out):  # R2UR may have a predicate first
            out, source = source, rest[0]
        words = 2 if "64" in i.mods else 1
        self.put(out, self.get(source, words), words)

    def op_cs2r(self, i: Instruction, out: str, source: str) -> None:
        self.put(out, self.get(source), 1 if "32" in i.mods else 2)

    def op_lepc(self, i: Instruction, out: str, target: str | None = None) -> None:
        self.put(out, self.get(target) if target else i.address, 2)

    def op_sel(self, i: Instruction, out: str, a: str, b: str, first: str) -> None:
        self.put(out, self.get(a if self.get(first) else b))

    def op_fsel(self, i: Instruction, out: str, a: str, b: str, first: str) -> None:
        chosen = a if self.get(first) else b
        self.put(out, self.get(chosen) if chosen[0] in "RUc" else to_bits(self.real(chosen)))

    def op_p2r(self, i: Instruction, out: str, file: str, old: str, mask: str) -> None:
        shift = i.choose({"B1": 8, "B2": 16, "B3": 24}, 0)
        bits = sum(self.get(f"{file[:-1]}{k}") << k for k in range(7)) & self.get(mask)
        self.put(out, self.get(old) & ~(self.get(mask) << shift) | bits << shift)

    def op_r2p(self, i: Instruction, file: str, source: str, mask: str = "0x7f") -> None:
        for k in range(7):
            if self.get(mask) >> k & 1:
                self.put(f"{file[:-1]}{k}", self.narrow(source, False, 8) >> k & 1)

    # Integers

    def split_carries(self, args: tuple[str, ...]) -> tuple[list[str], list[str], int]:
        """The predicates that get the carries, the sources, and the carry that comes in."""
        outs = [arg for arg in args[:2] if is_predicate(arg)]
        rest = args[len(outs) :]
        return (
            outs,
            [arg for arg in rest if not is_predicate(arg)],
            sum(map(self.get, filter(is_predicate, rest))),
        )

    def put_sum(self, out: str, carries: list[str], total: int, words: int = 1) -> None:
        for k, carry in enumerate(carries):
            self.put(carry, total >> 32 * words > k)
        self.put(out, total, words)

    def op_iadd3(self, i: Instruction, out: str, *args: str) -> None:
        carries, sources, carry = self.split_carries(args)
        self.put_sum(out, carries, sum(map(self.get, sources)) + carry)

    def op_imad(self, i: Instruction, out: str, *args: str) -> None:
        carries, (a, b, c), carry = self.split_carries(args)
        words = 2 if "WIDE" in i.mods or "HI" in i.mods else 1
        total = self.number(i, a) * self.number(i, b) % (1 << 32 * words) + self.get(c, words) + carry
        if "HI" in i.mods:
            total, words = total >> 32, 1
        self.put_sum(out, carries, total, words)

    def op_lea(self, i: Instruction, out: str, *args: str) -> None:
        carries, (a, b, *high, by), carry = self.split_carries(args)
        value = self.get(a.lstrip("-~"))
        if "HI" in i.mods:
            value = extend(value) if "SX32" in i.mods else self.get(high[0]) << 32 | value
        value = value << self.get(by) >> 32 * ("HI" in i.mods) & WORD
        if a[0] in "-~":
            value = (value ^ WORD) + (a[0] == "-")
        self.put_sum(out, carries, value + self.get(b) + carry)

    def op_viadd(self, i: Instruction, out: str, a: str, b: str) -> None:
        self.put(out, self.get(a) + self.get(b))

    def op_vimnmx(self, i: Instruction, out: str, *args: str) -> None:
        self.put(out, (min if self.get(args[-1]) else max)(self.number(i, arg) for arg in args[:-1]))

    def op_viaddmnmx(self, i: Instruction, out: str, a: str, b: str, c: str, least: str) -> None:
        total = extend(self.get(a) + self.get(b), "U32" not in i.mods)
        self.put(out, (min if self.get(least) else max)(total, self.number(i, c)))

    def op_iabs(self, i: Instruction, out: str, a: str) -> None:
        self.put(out, abs(self.number(i, a)))

    def op_vabsdiff(self, i: Instruction, out: str, a: str, b: str, c: str) -> None:
        self.put(out, abs(self.number(i, a) - self.number(i, b)) + self.get(c))

    def op_idp(self, i: Instruction, out: str, a: str, b: str, c: str) -> None:
        (a_signed, bits), (b_signed, _) = (INTEGERS[mod] for mod in i.mods if mod in INTEGERS)
        x, y = self.get(a), self.get(b) >> 16 * ("HI" in i.mods)
        products = (
            extend(x >> bits * k, a_signed, bits) * extend(y >> 8 * k, b_signed, 8) for k in range(32 // bits)
        )
        self.put(out, sum(products) + self.get(c))

    def op_isetp(
        self, i: Instruction, out: str, opposite: str, a: str, b: str, other: str, low: str = ""
    ) -> None:
        x, y = self.number(i, a), self.number(i, b)
        holds = bool(self.get(low)) if "EX" in i.mods and x == y else COMPARISONS[i.mods[0]](x, y)
        results = self.combine(i, holds, other), self.combine(i, not holds, other)
        self.put(out, results[0])
        self.put(opposite, results[1])

    # Bits

    def op_lop3(self, i: Instruction, *args: str) -> None:
        flag, out, a, b, c, table, other = args if is_predicate(args[0]) else ("PT", *args)
        value = look_up(self.get(table), self.get(a), self.get(b), self.get(c))
        self.put(flag, (operator.and_ if "PAND" in i.mods else operator.or_)(value != 0, self.get(other)))
        self.put(out, value)

    def op_plop3(self, i: Instruction, first: str, second: str, *args: str) -> None:
        inputs = [self.get(arg[:-5]) >> 31 if arg.endswith(".SIGN") else self.get(arg) for arg in args[:3]]
        for out, table in zip((first, second), args[3:]):
            self.put(out, look_up(self.get(table), *inputs) & 1)

    def op_shf(self, i: Instruction, out: str, low: str, by: str, high: str) -> None:
        is_signed, most = i.choose(INTEGERS, (False, 32))
        count = self.get(by) % most if "W" in i.mods else min(self.get(by), most)
        value = extend(self.get(high) << 32 | self.get(low), is_signed, 64)
        self.put(out, (value << count if "L" in i.mods else value >> count) >> 32 * ("HI" in i.mods))

    def op_prmt(self, i: Instruction, out: str, low: str, selector: str, high: str) -> None:
        if i.mods:
            raise Untraceable(f"unknown mode of PRMT, {i.mods[0]}")
        source = (self.get(high) << 32 | self.get(low)).to_bytes(8, "little")
        picks = (self.get(selector) >> 4 * k & 15 for k in range(4))
        picked = bytes(255 * (source[pick & 7] >> 7) if pick & 8 else source[pick] for pick in picks)
        self.put(out, int.from_bytes(picked, "little"))

    def op_sgxt(self, i: Instruction, out: str, a: str, width: str) -> None:
        bits = self.get(width) % 32 if "W" in i.mods else min(self.get(width), 32)
        self.put(out, bits and extend(self.get(a), "U32" not in i.mods, bits))

    def op_bmsk(self, i: Instruction, out: str, start: str, width: str) -> None:
        self.put(out, (1 << min(self.get(width), 32)) - 1 << min(self.get(start), 32))

    def op_popc(self, i: Instruction, out: str, a: str) -> None:
        self.put(out, self.get(a).bit_count())

    def op_brev(self, i: Instruction, out: str, a: str) -> None:
        self.put(out, int(f"{self.get(a):032b}"[::-1], 2))

    def op_flo(self, i: Instruction, out: str, *args: str) -> None:
        value = self.number(i, args[-1])
        length = max(value, ~value).bit_length()
        self.put(out, 32 - length if "SH" in i.mods and length else length - 1)

    # Floats

    def put_real(self, i: Instruction, out: str, value: float) -> None:
        if "SAT" in i.mods:
            value = min(value, 1.0) if value > 0 else 0.0
        self.put(out, to_bits(value, i.float_words, i.mods), i.float_words)

    def op_fadd(self, i: Instruction, out: str, *args: str) -> None:
        a, b = (self.real(arg, i.float_words) for arg in args)
        self.put_real(i, out, a + b)

    def op_fmul(self, i: Instruction, out: str, *args: str) -> None:
        a, b = (self.real(arg, i.float_words) for arg in args)
        self.put_real(i, out, a * b * i.choose(SCALES, 1))

    def op_ffma(self, i: Instruction, out: str, *args: str) -> None:
        a, b, c = (self.real(arg, i.float_words) for arg in args)
        self.put_real(i, out, a * b + c)

    def op_fmnmx(self, i: Instruction, out: str, a: str, b: str, least: str) -> None:
        numbers = [x for x in (self.real(a), self.real(b)) if not math.isnan(x)]
        self.put_real(i, out, (min if self.get(least) else max)(numbers, default=math.nan))

    def compare_reals(self, i: Instruction, a: str, b: str) -> bool:
        x, y = self.real(a, i.float_words), self.real(b, i.float_words)
        test = next(mod for mod in i.mods if mod != "BF")
        if math.isnan(x) or math.isnan(y):
            return test == "NAN" or test.endswith("U")
        test = {"MIN": "LT", "MAX": "GT"}.get(test, test)
        return test == "NUM" or test != "NAN" and COMPARISONS[test[:2]](x, y)

    def op_fsetp(self, i: Instruction, out: str, opposite: str, a: str, b: str, other: str) -> None:
        holds = self.compare_reals(i, a, b)
        results = self.combine(i, holds, other), self.combine(i, not holds, other)
        self.put(out, results[0])
        # For MIN and MAX it tells of a NaN.
        self.put(opposite, results[1] and i.mods[0] not in ("MIN", "MAX"))

    def op_fset(self, i: Instruction, out: str, a: str, b: str, other: str) -> None:
        self.put(
            out,
            self.combine(i, self.compare_reals(i, a, b), other) * (to_bits(1.0) if "BF" in i.mods else WORD),
        )

    def op_fchk(self, i: Instruction, out: str, *args: str) -> None:
        self.put(out, 0)  # no division needs the slow path

    def op_mufu(self, i: Instruction, out: str, a: str) -> None:
        name = i.mods[0]
        if name.removesuffix("64H") not in MUFU:
            raise Untraceable(f"unknown opcode MUFU.{name}")
        if name.endswith("64H"):  # on the high word of a double
            self.put(out, to_bits(MUFU[name[:-3]](from_bits(self.get(a) << 32, 2)), 2) >> 32)
        else:
            self.put(out, to_bits(MUFU[name](self.real(a))))

    def op_hfma2(self, i: Instruction, out: str, *args: str) -> None:
        if args[:2] != ("-RZ", "RZ") or len(args) != 4:
            raise Untraceable("HFMA2 is known only as a way to load a constant")
        self.put(out, int.from_bytes(struct.pack("<2e", float(args[3]), float(args[2])), "little"))

    # Conversions

    def whole(self, i: Instruction, arg: str, words: int) -> float:
        value = self.real(arg, words)
        return i.choose(ROUNDINGS, ROUNDINGS["RN"])(value) if math.isfinite(value) else value

    def op_i2f(self, i: Instruction, out: str, a: str) -> None:
        words = 2 if "F64" in i.mods else 1
        self.put(out, to_bits(self.narrow(a, *i.choose(INTEGERS, (True, 32))), words, i.mods), words)

    def op_f2i(self, i: Instruction, out: str, a: str) -> None:
        is_signed, bits = i.choose(INTEGERS, (True, 32))
        value = self.whole(i, a, 2 if "F64" in i.mods else 1)
        self.put(out, 0 if math.isnan(value) else saturate(value, is_signed, bits), 2 if bits == 64 else 1)

    def op_frnd(self, i: Instruction, out: str, a: str) -> None:
        words = 2 if "F64" in i.mods else 1
        self.put(out, to_bits(math.copysign(self.whole(i, a, words), self.real(a, words)), words), words)

    def op_f2f(self, i: Instruction, out: str, a: str) -> None:
        if sorted(i.mods[:2]) != ["F32", "F64"]:
            raise Untraceable("F2F is known only between F32 and F64")
        words, source_words = (2, 1) if i.mods[0] == "F64" else (1, 2)
        self.put(out, to_bits(self.real(a, source_words), words, i.mods), words)

    def op_i2i(self, i: Instruction, out: str, a: str) -> None:
        self.put(out, saturate(extend(self.get(a)), *INTEGERS[i.mods[0]]))

    # Memory

    def put_loaded(self, i: Instruction, out: str, value: int) -> None:
        self.put(out, extend(value, "S8" in i.mods or "S16" in i.mods, 8 * i.size), math.ceil(i.size / 4))

    def stored_bytes(self, i: Instruction, source: str) -> bytes:
        return self.get(source, math.ceil(i.size / 4)).to_bytes(16, "little")[: i.size]

    def op_ldc(self, i: Instruction, out: str, source: str) -> None:
        self.put_loaded(i, out, self.constant(source, i.size))

    def op_ldg(self, i: Instruction, out: str, place: str, enabled: str = "PT") -> None:
        at = self.address(place)
        old = self.memory.read(at, i.size) if self.get(enabled) else bytes(i.size)
        self.put_loaded(i, out, sum(self.stores.get(at + k, byte) << 8 * k for k, byte in enumerate(old)))

    def op_stg(self, i: Instruction, place: str, source: str) -> None:
        at = self.address(place)
        self.memory.read(at, i.size)  # fails outside the allocations
        self.stores.update(enumerate(self.stored_bytes(i, source), at))

    def op_ldl(self, i: Instruction, out: str, place: str) -> None:
        at = self.address(place) & WORD
        self.put_loaded(i, out, sum(self.stack.get(at + k, 0) << 8 * k for k in range(i.size)))

    def op_stl(self, i: Instruction, place: str, source: str) -> None:
        self.stack.update(enumerate(self.stored_bytes(i, source), self.address(place) & WORD))

    # Other threads

    def op_lds(self, i: Instruction, out: str, place: str) -> None:
        self.put_loaded(i, out, int.from_bytes(struct.pack("<f", 1.0) * 4, "little"))

    def op_atoms(self, i: Instruction, out: str, *args: str) -> None:
        self.put_loaded(i, out, int("CAST" in i.mods))  # a swap succeeds at once

    def op_atomg(self, i: Instruction, done: str, out: str, place: str, *args: str) -> None:
        self.put_loaded(i, out, int.from_bytes(self.memory.read(self.address(place), i.size), "little"))
        self.put(done, 1)

    def op_shfl(self, i: Instruction, in_range: str, out: str, source: str, *args: str) -> None:
        self.put(out, self.get(source))
        self.put(in_range, 1)

    def op_redux(self, i: Instruction, out: str, source: str) -> None:
        self.put(out, self.get(source) * (32 if "SUM" in i.mods else 1))

    def op_match(self, i: Instruction, *args: str) -> None:
        for out in args[:-1]:
            self.put(out, 1 if is_predicate(out) else WORD)

    def op_vote(self, i: Instruction, *args: str) -> None:
        vote = self.get(args[-1])
        self.put(args[-2], vote or "EQ" in i.mods)
        if len(args) == 3:
            self.put(args[0], WORD * vote)

    def op_b2r(self, i: Instruction, out: str, *flags: str) -> None:
        # Every thread has reached the barrier, and voted yes.
        self.put(out, math.prod(self.position.block))
        for flag in filter(is_predicate, flags):
            self.put(flag, 1)

    def op_bpt(self, i: Instruction, *args: str) -> None:
        raise Untraceable("the thread traps, which it did not do on the simulator")
