# Shared by the Python tests: `load python`, after `load helpers`.
#
# They run on the system's Python, and on those that scripts/install-pythons has put in the folder
# that PYTHONS_FOLDER names, or else in the build's.
PYTHON_PROGRAMS=$PROGRAMS/python
SYSTEM_PYTHON=/usr/bin/python3
export PYTHONDONTWRITEBYTECODE=1 OMP_WAIT_POLICY=passive

# on_each_python FUNCTION: calls it with each one's path in $python and its minor version in $minor.
on_each_python() {
    local python minor
    [[ -x $SYSTEM_PYTHON ]] || skip "python3 is not installed"
    for python in "$SYSTEM_PYTHON" "${PYTHONS_FOLDER:-$BUILD/pythons}"/*/bin/python3; do
        [[ -x $python ]] || continue
        minor=$("$python" -c 'import sys; print(sys.version_info.minor)')
        echo "on $python, 3.$minor"
        "$1"
    done
}

has_gil() {
    "$python" -c 'import sys; sys.exit(not getattr(sys, "_is_gil_enabled", lambda: True)())'
}

# record_mixed WAY [OPTION...]: records that function of mixed.py in mixed.er.
record_mixed() {
    [[ -f extension.so ]] || compile python/extension.c -shared -fPIC -fopenmp -o extension.so
    collect -q -O mixed.er "${@:2}" "$python" "$PYTHON_PROGRAMS/mixed.py" "$1" >mixed.out
}

# line_of FILE COMMENT: the number of the line that ends in that comment.
line_of() {
    grep -n -m1 "# $2\$" "$PYTHON_PROGRAMS/$1" | cut -d: -f1
}

# stacks_of EXPERIMENT [SETTING...]: a JSON list of each stack's `frames` and its number of samples.
stacks_of() {
    analyzer "${@:2}" -json -limit 0 -samples "$1" |
        jq '.samples | group_by(.stack) | map({frames: (.[0].stack | split(";")), count: length})'
}

# assert_stacks FILE LEAF KEPT EXPECTED LEAST: at least LEAST samples have the frame LEAF. In 99% of
# those, the frames up to it that match the pattern KEPT are EXPECTED, joined by semicolons.
assert_stacks() {
    # shellcheck disable=SC2016 # these variables are jq's
    assert_json 'map(select(.frames | index($leaf)) | .frames |= .[:index($leaf) + 1]) |
        (map(.count) | add) as $all |
        (map(select(.frames | map(sub(" \\(.*"; "") | select(test("^(\($kept))$"))) | join(";") ==
            $expected).count) | add) as $right |
        $all >= $least, $right >= 0.99 * $all' "$1" \
        --arg leaf "$2" --arg kept "$3" --arg expected "$4" --argjson least "$5"
}

# assert_three_to_one EXPERIMENT FILE FUNCTION: of its lines that end in "three" and "one".
# The margin is 4.5 standard errors of a share of 3/4 in so many samples.
assert_three_to_one() {
    analyzer -json -limit 0 -lines "$1" >lines.json
    # shellcheck disable=SC2016
    assert_json '.lines | map(select(.function == $function and .file == $file)) |
        (map(select(.line == $three).inclusive) | first) as $more |
        (map(select(.line == $one).inclusive) | first) as $less |
        ($more.samples + $less.samples) as $count |
        $count >= 100, ($more.cpu / ($more.cpu + $less.cpu) | near(0.75; 4.5 * (3 / 16 / $count | sqrt)))' \
        lines.json --arg file "$2" --arg function "$3" \
        --argjson three "$(line_of "$2" three)" --argjson one "$(line_of "$2" one)"
}
