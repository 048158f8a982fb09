"""Whether the stacks that we call proven are those that libunwind finds.

walks: each program that is installed is stopped up to 500 times, and walked by both.
"""

import json
import subprocess

from .figures import note, print_table
from .place import Failure, Missing, installed, made, run, scratch

MOMENTS = "500"
COLUMNS = ("moments", "proven", "equal", "equal_in_part", "differing")

INPUTS = {
    "regex.cc": "#include <regex>\n#include <map>\nint main() { std::map<std::string, int> seen; "
    'for (int i = 0;; i++) try { std::string s = std::to_string(i); seen[s] += std::regex_match(s, std::regex("(1|2)+3")); '
    "throw i; } catch (int) {} }",
    "sines.f90": "real(8) :: x(4096) = 1d22\ncharacter(40) :: s\ndo\nx = 1d22 + 1d12 * sin(x)\n"
    "write (s, *) x(1)\nend do\nend",
    "sets.rs": "fn main() { let mut all = std::collections::BTreeSet::new(); "
    'for i in 0u64.. { all.insert(format!("{:x}", i % 99991)); } }',
    "words.d": "import std.conv; void main() { int[string] n; for (int i;; i++) n[to!string(i % 99991)]++; }",
    "lists.ml": "let () = while true do ignore (List.sort compare (List.init 9999 string_of_int)) done",
    "strings.pas": "uses sysutils; var s: ansistring; i: longint; begin repeat "
    "for i := 1 to 999 do s := format('%d', [i]) until false end.",
    "maps.go": 'package main\nimport "fmt"\nfunc main() { m := map[string]int{}; '
    "for i := 0; ; i++ { m[fmt.Sprint(i%99991)]++ } }",
    "Maps.java": "class Maps { public static void main(String[] a) { var m = new java.util.TreeMap<String, Integer>(); "
    'for (int i = 0;; i++) m.put("" + i % 99991, i); } }',
    "Sums.hs": "main = print (length (show (product [1 .. 10 ^ 7 :: Integer])))",
    "many.c": "".join(
        f"int f{i}(int *a, int n) {{ int s = 0; while (n--) s += a[n] * {i} / 3; return s; }}\n"
        for i in range(3000)
    ),
    "numbers": "".join(f"{i * 7919 % 1000003}\n" for i in range(3_000_000)),
}

# Each builds ./built.
BUILDS = {
    "C++ (g++)": "g++ -O2 regex.cc -o built",
    "C++ (clang++)": "clang++ -O2 regex.cc -o built",
    "Fortran": "gfortran -O3 -ffast-math -march=native sines.f90 -o built",
    "Rust": "rustc -O -Clink-arg=-fuse-ld=bfd sets.rs -o built",  # libunwind misreads lld's files
    "D": "gdc -O2 words.d -o built",
    "OCaml": "ocamlopt -g lists.ml -o built",
    "Pascal": "fpc -O2 -obuilt strings.pas",
    "Go": "go build -o built maps.go",
    "Haskell": "ghc -O Sums.hs -o built",
}

LUA = "local t = {} for i = 1, 1e12 do t[i % 9973] = ('%d'):format(i):gsub('1', 'x') end"
COMMANDS = [
    ["python3", "-c", "import json, re\nwhile 1: re.findall('.3', json.dumps(list(range(999))))"],
    ["perl", "-e", '$h{$i++ % 9973} = join ",", sort split //, $i while 1'],
    ["ruby", "-e", "loop { (1..999).map(&:to_s).sort.join.scan(/1./) }"],
    ["php", "-r", "for (;;) preg_match_all('/1./', json_encode(range(1, 999)));"],
    ["lua5.4", "-e", LUA],
    ["luajit", "-e", LUA],
    ["guile", "-c", "(while #t (sort (map number->string (iota 999)) string<?))"],
    [
        "node",
        "-e",
        "for (;;) JSON.parse(JSON.stringify([...Array(999).keys()].map(String))).sort()",
    ],
    ["java", "Maps.java"],
    ["bash", "-c", "while :; do a[i++ % 99]=${PATH//b/c}; done"],
    ["gawk", 'BEGIN { for (;;) a[i++ % 9973] = sprintf("%x", i) }'],
    ["jq", "-n", 'range(1e9) | tostring | test("1.3")'],
    ["sqlite3", ":memory:", "select count(distinct hex(value)) from generate_series(1, 1e9)"],
    ["clang", "-O3", "-S", "many.c"],
    ["openssl", "speed", "-seconds", "1", "rsa2048", "ecdsap256"],
    ["xz", "-9c", "numbers"],
    ["bzip2", "-c", "numbers"],
    ["zstd", "-T2", "-19c", "numbers"],
    ["sort", "-R", "numbers"],
    ["git", "diff", "--no-index", "--word-diff", "many.c", "numbers"],
]


def compare(command: list[str]) -> dict[str, int]:
    """Differences go to the standard error."""
    tool = made("obj/tests/e2e/against_libunwind")
    result = subprocess.run([tool, MOMENTS, *command], cwd=scratch(), stdout=subprocess.PIPE)
    if not result.stdout:
        raise Failure(f"{command[0]} could not be walked")
    counts: dict[str, int] = json.loads(result.stdout)
    return counts


def walks() -> None:
    """proven stacks against libunwind's"""
    for name, text in INPUTS.items():
        (scratch() / name).write_text(text)
    programs = [(command[0], command, False) for command in COMMANDS]
    programs += [(name, build.split(), True) for name, build in BUILDS.items()]
    results = {}
    for name, (program, *arguments), is_build in programs:
        try:
            command = [str(installed(program)), *arguments]
        except Missing as reason:
            note(str(reason))
            continue
        if is_build:
            run(command)
        results[name] = compare(["./built"] if is_build else command)
    total = {
        key: sum(each[key] for each in results.values()) for key in (*COLUMNS, "our_us", "their_us")
    }
    rows = {**results, f"all {len(results)}": total}
    print_table(("program", *COLUMNS), [(k, *(v[c] for c in COLUMNS)) for k, v in rows.items()])
    note(
        f"A walk took us {total['our_us'] / total['moments']:.0f} µs, "
        f"and libunwind {total['their_us'] / total['proven']:.0f} µs."
    )
    if total["differing"]:
        raise Failure(f"{total['differing']} proven stacks differ from libunwind's")
