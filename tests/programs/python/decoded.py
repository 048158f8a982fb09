# Compares ./decoders.so with what Python says about the code of its own library.
import ctypes
import dis
import glob
import json
import os
import sys
import types

decoders = ctypes.CDLL("./decoders.so")
decoders.find_scopes.restype = ctypes.c_char_p
minor = sys.version_info.minor
counts = dict.fromkeys(["lines", "wrong_lines", "names", "wrong_names"], 0)


def check(kind, ours, truth, place):
    counts[kind] += 1
    if ours != truth:
        counts["wrong_" + kind] += 1
        print(place, ours, "is not", truth, file=sys.stderr)


def true_lines(code):
    if minor > 9:
        return [(start, end, line or 0) for start, end, line in code.co_lines() if start < end]
    starts = list(dis.findlinestarts(code)) + [(len(code.co_code), 0)]
    return [(a, b, line) for (a, line), (b, _) in zip(starts, starts[1:]) if a < b]


def visit(code, scopes):
    table = code.co_linetable if minor > 9 else code.co_lnotab
    size = ctypes.c_size_t(len(table))
    for start, end, line in true_lines(code):
        for offset in start, end - 2:
            ours = decoders.decode_line(minor, table, size, code.co_firstlineno, offset)
            check("lines", ours, line, code)
    if minor > 10 and not code.co_name.startswith(("<", "__annotate__")):
        check("names", scopes[code.co_firstlineno - 1] + code.co_name, code.co_qualname, code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            visit(constant, scopes)


for path in glob.glob(os.path.dirname(os.__file__) + "/[a-m]*.py"):
    text = open(path, "rb").read()
    visit(compile(text, path, "exec"), decoders.find_scopes(text).decode().split("\n"))
print(json.dumps(counts))
