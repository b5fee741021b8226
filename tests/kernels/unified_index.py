"""Writes the index that nvlink needs to place the one function of images/unified.ptx. No tool of the toolkit does."""

import struct
import sys

MAGIC = b"\x7fUFTINDX"
VERSION = 1
SLOT_BYTES = 128

functions = struct.pack("<2Q", SLOT_BYTES, 1)  # their table's size, and their count
variables = struct.pack("<2Q", 0, 0)
placement = struct.pack("<3Q", 1, 2, 0)  # the two numbers in .unified(), and the offset in the table
sys.stdout.buffer.write(MAGIC + struct.pack("<Q", VERSION) + functions + variables + placement)
