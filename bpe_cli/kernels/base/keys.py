"""Gives 64-bit keys the numbers 1, 2, 3 and so on, in the order they are added.

`keys[number]` is the key. The slots hold numbers, probed linearly and at most a quarter full.
"""

import os

import cython
from cython import cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.machine import (
    MIX,
    fallible,
    folded_product,
    isize,
    prefetch,
    u32,
    u64,
    unlikely,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.libc.string import memset

HASH_KEY = declare(u64, int.from_bytes(os.urandom(8)))  # so that no text can choose to collide


@final
@cclass
class KeyTable:
    def __init__(self) -> None:
        self.keys = Buffer()
        self.slots = Buffer()
        self.count = 0
        self.slot_bits = 0
        _resize(self, 14)

    def find(self, key: u64) -> u32:
        """The key's number, or 0."""
        return _slot(self, key)[0]

    def add(self, key: u64) -> u32:
        slot = _slot(self, key)
        return slot[0] if slot[0] else _add_new(self, key, slot)

    def add_all(self, keys: pointer[u64], count: isize, numbers: pointer[u32]) -> fallible:
        """`add` a few hundred keys, whose cache misses then overlap."""
        slots, known = cast(pointer[u32], self.slots.data), cast(pointer[u64], self.keys.data)
        bits = self.slot_bits
        for i in range(count):
            numbers[i] = _home(keys[i], bits)
            prefetch(slots + numbers[i])
        for i in range(count):
            numbers[i] = slots[numbers[i]]
            prefetch(known + numbers[i])
        for i in range(count):
            if unlikely((known[numbers[i]] != keys[i]) | (numbers[i] == 0)):
                numbers[i] = self.add(keys[i])
                known = cast(pointer[u64], self.keys.data)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _home(key: u64, bits: cython.int) -> u64:
    return folded_product(key ^ HASH_KEY, MIX) * MIX >> (64 - bits)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _slot(table: KeyTable, key: u64) -> pointer[u32]:
    slots = cast(pointer[u32], table.slots.data)
    keys = cast(pointer[u64], table.keys.data)
    index = _home(key, table.slot_bits)
    while slots[index] and keys[slots[index]] != key:
        index = (index + 1) & ((cast(u64, 1) << table.slot_bits) - 1)
    return slots + index


@cfunc
@nogil
def _add_new(table: KeyTable, key: u64, slot: pointer[u32]) -> u32:
    table.count += 1
    cast(pointer[u64], table.keys.data)[table.count] = key
    slot[0] = table.count
    if table.count >> (table.slot_bits - 2):
        _resize(table, table.slot_bits + 1)
    return table.count


@cfunc
@nogil
def _resize(table: KeyTable, bits: cython.int) -> fallible:
    slot_count = cast(isize, 1) << bits
    keys = cast(pointer[u64], table.keys.reserve(8 * (slot_count // 4 + 1)))
    memset(table.slots.reserve(4 * slot_count), 0, 4 * slot_count)
    table.slot_bits = bits
    number: u32
    for number in range(1, table.count + 1):
        _slot(table, keys[number])[0] = number
