"""Reads cuobjdump's listing of sm_90 SASS."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

NO_SCOREBOARD = 7
SIZES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "F64": 8, "128": 16}


@dataclass
class Instruction:
    address: int
    guard: str  # empty if it has none
    op: str
    mods: list[str]
    args: list[str]
    sets: int  # the scoreboard that its result releases
    awaits: int  # the mask of scoreboards that it waits for
    text: str

    def choose(self, table: Mapping[str, T], default: T) -> T:
        """What `table` has for the first modifier that it knows."""
        return next((table[mod] for mod in self.mods if mod in table), default)

    @property
    def size(self) -> int:
        """The bytes that it moves."""
        return self.choose(SIZES, 4)

    @property
    def float_words(self) -> int:
        return 2 if self.op[0] == "D" else 1


@dataclass
class Kernel:
    name: str
    code: dict[int, Instruction]
    registers: int
    shared: int


def parse(listing: str, usage: str) -> dict[str, Kernel]:
    """From the output of `cuobjdump -sass` and of `cuobjdump -res-usage`."""
    kernels = {
        name: Kernel(name, {}, int(registers), int(shared))
        for name, registers, shared in re.findall(r"Function (\S+):\s+REG:(\d+) \S+ SHARED:(\d+)", usage)
    }
    for part in listing.split("Function : ")[1:]:
        code = kernels[part.split(maxsplit=1)[0]].code
        for at, text, high in re.findall(
            r"/\*([0-9a-f]{4,})\*/\s+(.*?)\s*;\s*/\* \w+ \*/\s*/\* (\w+) \*/", part
        ):
            guard, name, rest = re.findall(r"(?:@(\S+) )?(\S+) ?(.*)", text.replace(".reuse", ""))[0]
            op, *mods = name.split(".")
            args = [arg.strip() for arg in rest.split(",") if arg]
            address, control = int(at, 16), int(high, 16) >> 41
            code[address] = Instruction(
                address, guard, op, mods, args, control >> 5 & 7, control >> 11 & 63, text
            )
    return kernels
