"""kernel_addresses.py FILE...: fails if one has an address in the running kernel's code, in any of
the ways that our files and exports write numbers."""
import base64
import gzip
import re
import sqlite3
import sys
import zlib

with open("/proc/kallsyms") as symbols:
    code = [int(line.split()[0], 16) for line in symbols if line.split()[1] in "tT"]
LOW, HIGH = min(code), max(code)


def layers(data):
    yield data
    if data.startswith(b"\x1f\x8b"):
        yield from layers(gzip.decompress(data))
    for text in re.findall(rb"[A-Za-z0-9+/]{400,}={0,2}", data):
        packed = base64.b64decode(text[: len(text) // 4 * 4])
        for bits in 47, -15:
            try:
                yield zlib.decompressobj(bits).decompress(packed)
            except zlib.error:
                pass


def numbers(data):
    yield from (int(text, 16) for text in re.findall(rb"(?=([0-9a-fA-F]{16}))", data))
    yield from (int(text) % 2**64 for text in re.findall(rb"-?[0-9]{9,20}", data))
    yield from (int.from_bytes(word, "little") for word in re.findall(rb"(?s)(?=(.{7}\xff))", data))
    for groups in re.findall(rb"(?=([\x80-\xff]{9}\x01))", data):
        yield sum((group & 127) << 7 * i for i, group in enumerate(groups))


def contents(path):
    with open(path, "rb") as file:
        data = file.read()
    is_database = data.startswith(b"SQLite")
    return "\n".join(sqlite3.connect(path).iterdump()).encode() if is_database else data


guilty = [
    path
    for path in sys.argv[1:]
    if any(LOW <= number <= HIGH for data in layers(contents(path)) for number in numbers(data))
]
sys.exit(f"kernel addresses in {guilty}" if guilty else 0)
