"""Integers and floats as the bits that registers hold."""

import struct

WORD = 0xFFFFFFFF


def extend(value: int, is_signed: bool = True, bits: int = 32) -> int:
    value &= (1 << bits) - 1
    return value - (value >> bits - 1 << bits) if is_signed else value


def saturate(value: float, is_signed: bool, bits: int) -> int:
    low = -(1 << bits - 1) if is_signed else 0
    return int(min(max(value, low), low + (1 << bits) - 1))


def from_bits(bits: int, words: int = 1) -> float:
    return float(struct.unpack("fd"[words - 1], bits.to_bytes(4 * words, "little"))[0])


def to_bits(value: float, words: int = 1, mods: list[str] | None = None) -> int:
    """Rounds to nearest, unless `mods` has a direction."""
    try:
        bits = int.from_bytes(struct.pack("<" + "fd"[words - 1], value), "little")
    except OverflowError:
        bits = 0x7F800000 | (value < 0) << 31
    if mods and (rounded := from_bits(bits, words)) != value:
        outward, inward = ("RP", "RM") if value > 0 else ("RM", "RP")
        bits += outward in mods and abs(rounded) < abs(value)
        bits -= (inward in mods or "RZ" in mods) and abs(rounded) > abs(value)
    return bits


def look_up(table: int, a: int, b: int, c: int) -> int:
    """The bitwise function of three words that has this truth table."""
    result = 0
    for k in range(8):
        if table >> k & 1:
            result |= (a if k & 4 else ~a) & (b if k & 2 else ~b) & (c if k & 1 else ~c)
    return result & WORD
