"""Writes perf.data files of kinds that few machines can record: made_up.py KIND PROGRAM > FILE.

Their addresses are those of PROGRAM, an x86-64 or aarch64 build of shares.c with -no-pie.
"""

import os
import re
import struct
import subprocess
import sys

IP, TID, TIME, READ, CALLCHAIN, PERIOD = 1, 2, 4, 16, 32, 256
BRANCHES, REGISTERS, STACK, IDENTIFIER = 1 << 11, 1 << 12, 1 << 13, 1 << 16
USER, EXACT, EXEC = 2, 1 << 14, 1 << 13
ANY_BRANCH, CALL_STACK, CONTEXT_USER = 8, 1 << 11, 2**64 - 512
kind, program = sys.argv[1], os.path.abspath(sys.argv[2])


def output(*command, data=None):
    return subprocess.run(command, input=data, check=True, capture_output=True).stdout


code = {}
for line in output("objdump", "-d", "--no-show-raw-insn", program).decode().splitlines():
    if start := re.match(r"[0-9a-f]+ <(.*)>:", line):
        instructions = code[start[1]] = []
    elif instruction := re.match(r" *([0-9a-f]+):\t(.*)", line):
        instructions.append((int(instruction[1], 16), instruction[2]))


def at(function, index=0):
    return code[function][index][0]


def call(caller, callee):
    return next(address for address, text in code[caller] if text.endswith(f"<{callee}>"))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def text(value):
    return value.encode() + bytes(8 - len(value) % 8)


def string(value):
    return struct.pack("<I", len(text(value))) + text(value)


def record(number, body, misc=0):
    return struct.pack("<IHH", number, misc, 8 + len(body)) + body


def attr(config=0, extra=0, precise=0, branches=0, registers=0, read_format=0, pmu=0):
    flags = precise << 15 | 1 << 18
    fields = IDENTIFIER | IP | TID | TIME | PERIOD | extra
    start = struct.pack("<II5Q", pmu, 112, config, 1000, fields, read_format, flags)
    return start + words(0, 0, 0, branches, registers, 0, 0, 0)


def task(pid):
    return struct.pack("<II", pid, pid)


def side(number, body, time, pid, misc=0):
    return record(number, body + task(pid) + words(time, 1), misc)


def mapping(time, pid=7, path=program):
    place = words(0x400000, 0x100000, 0, 0, os.stat(program).st_ino, 0) + struct.pack("<II", 5, 2)
    return side(10, task(pid) + place + text(path), time, pid, USER)


def named(name, time, pid=7):
    return side(3, task(pid) + text(name), time, pid, EXEC)


def sample(time, pc, rest=b"", event=1, misc=0, pid=7):
    return record(9, words(event, pc) + task(pid) + words(time, 1000) + rest, USER | misc)


def branches(*pairs):
    return words(len(pairs)) + b"".join(words(source, target, 0) for source, target in pairs)


def compressed(records):
    """Small pieces, so that records span them, in the older form and the newer by turns."""
    packed = output("zstd", "-c", data=b"".join(records))
    pieces = [packed[start : start + 13] for start in range(0, len(packed), 13)]
    return [
        record(83, words(len(piece)) + piece.ljust(16, b"\0")) if i % 2 else record(81, piece)
        for i, piece in enumerate(pieces)
    ]


ROUND = record(68, b"")
machine, events, records = os.uname().machine, [attr()], [named("shares", 1), mapping(2)]
names = []
if kind == "precise":
    events = [attr(precise=2, extra=BRANCHES, branches=ANY_BRANCH)]
    records += [
        sample(10, at("one", 2), branches(), misc=EXACT),
        sample(11, at("two", 2), branches((call("main", "two"), at("two")))),
        sample(12, at("five"), branches((call("main", "five"), at("five")))),
    ]
elif kind == "calls":
    events = [attr(extra=CALLCHAIN | BRANCHES, branches=CALL_STACK | 1)]
    calls = [("bounce", "five"), ("five", "bounce"), ("main", "five")]
    recorded = branches(*((call(caller, callee), at(callee)) for caller, callee in calls))
    records += [sample(10, at("five", 1), words(2, CONTEXT_USER, at("five", 1)) + recorded)]
elif kind in ("hybrid", "hybrid-by-code"):
    events = [attr(config=4 << 32), attr(config=10 << 32)]
    if kind == "hybrid-by-code":
        events = [attr(config=0x3C, pmu=4), attr(config=0x3C, pmu=10)]
        names = ["cpu_core/cycles/P", "cpu_atom/cycles/P"]
    records += [
        sample(10, at("one")),
        sample(11, at("one"), event=2),
        sample(12, at("two"), event=2),
    ]
elif kind == "group":
    events = [attr(extra=READ, read_format=12), attr(config=1, extra=READ, read_format=12)]
    records += [
        sample(10, at("one"), words(2, 100, 1, 30, 2)),
        sample(11, at("two"), words(2, 300, 1, 30, 2)),
        sample(12, at("five"), words(2, 600, 1, 80, 2)),
    ]
elif kind == "rings":
    # One ring has the samples, and another, read a round later, what gives them their meaning.
    records += [sample(time, at("one"), pid=8) for time in (5, 21, 22, 31, 32, 33)] + [ROUND]
    fork = side(7, struct.pack("<4IQ", 8, 7, 8, 7, 3), 3, 7)
    records += [fork, mapping(20, 8, "/gone/second"), named("third", 30, 8)]
    records += [mapping(32, 8, "/gone/third"), ROUND]
elif kind == "compressed":
    records = compressed(records + [sample(10 + i, at("one", i % 3)) for i in range(300)])
elif kind == "trace":
    records += [record(70, words(1)), sample(10, at("one"))]
    records += [record(71, words(64, 0, 0, 0, 0)) + sample(11, at("five")).ljust(64, b"\0")]
    records += [sample(12, at("two"))]
elif kind == "foreign":
    machine, events = "riscv64", [attr(extra=REGISTERS | STACK, registers=3)]
    records += [sample(10, at("one"), words(2, at("one"), 0x7000, 16, 0, 0, 16))]
elif kind == "many":
    events = [attr(config=number, pmu=4) for number in range(1, 21)]
    records += [sample(10 + number, at("one"), event=number) for number in range(3, 21)]

features = {3: string("elsewhere"), 6: string(machine), 9: string("GenuineIntel,6,85,4")}
if names:
    features[12] = struct.pack("<II", len(events), len(events[0])) + b"".join(
        event + struct.pack("<I", 1) + string(name) + words(number)
        for number, (event, name) in enumerate(zip(events, names), 1)
    )
ids = words(*range(1, len(events) + 1))
attrs = b"".join(event + words(104 + 8 * i, 8) for i, event in enumerate(events))
data = b"".join(records)
start = 104 + len(ids) + len(attrs)
place, table = start + len(data) + 16 * len(features), b""
for feature in features.values():
    table += words(place, len(feature))
    place += len(feature)
header = words(104, 128, 104 + len(ids), len(attrs), start, len(data), 0, 0)
header += words(sum(1 << number for number in features), 0, 0, 0)
sys.stdout.buffer.write(b"PERFILE2" + header + ids + attrs + data + table)
sys.stdout.buffer.write(b"".join(features.values()))
