# Shared by the end-to-end tests: `load helpers`.
#
# Puts the built commands on PATH and starts each test in an empty folder. A file that defines its
# own setup() calls enter_test_folder from it.
bats_require_minimum_version 1.5.0

SOURCE=$(realpath "$BATS_TEST_DIRNAME/../..")
BUILD=$(realpath "${STACKTALLY_BUILD:-$SOURCE}")
PROGRAMS=$SOURCE/tests/programs
export STACKTALLY_BUILD=$BUILD PATH=$BUILD/bin:$PATH DEBUGINFOD_URLS='' LC_ALL=C.UTF-8
unset MAKEFLAGS MAKELEVEL MFLAGS

enter_test_folder() {
    cd "$BATS_TEST_TMPDIR" || return
}

setup() {
    enter_test_folder
}

# compile SOURCE [FLAG...]: builds a file of tests/programs (or a path that exists) at -O2 -g into
# the current folder, named without its extension unless the flags hold -o. CC, CXX and FC apply.
compile() {
    local file=$1 compiler output=()
    shift
    [[ -f $file ]] || file=$PROGRAMS/$file
    case $file in
    *.cc | *.cpp) compiler=${CXX:-g++} ;;
    *.f90) compiler=${FC:-gfortran} ;;
    *) compiler=${CC:-gcc} ;;
    esac
    [[ " $* " == *' -o '* ]] || output=(-o "$(basename "${file%.*}")")
    "$compiler" -O2 -g -pthread -D_GNU_SOURCE -I"$SOURCE/include" "$file" "${output[@]}" "$@"
}

require_tool() {
    local tool
    for tool; do
        command -v "$tool" >/dev/null || skip "$tool is not installed"
    done
}

# require_architecture x86_64|aarch64
require_architecture() {
    [[ $(uname -m) == "$1" ]] || skip "needs $1"
}

# can_open_event clock|watchpoint|cycles: asks the kernel itself, so that a fault in collect cannot
# turn a failure into a skip.
can_open_event() {
    local probe=$BATS_RUN_TMPDIR/open_event
    [[ -x $probe ]] || gcc -D_GNU_SOURCE "$SOURCE/tests/e2e/open_event.c" -o "$probe" || exit
    "$probe" "$1"
}

require_perf_events() {
    can_open_event clock || skip "perf_event_open is denied here"
}

require_watchpoints() {
    can_open_event watchpoint || skip "hardware watchpoints are not available here"
}

# assert_json FILTER [FILE [JQ_OPTION...]]: the jq filter yields only true, on FILE or else on
# $output. It may use `near(TARGET; TOLERANCE)` and `named(NAME)`.
assert_json() {
    local filter=$1 json=${output-} result
    (($# < 2)) || json=$(<"$2")
    # shellcheck disable=SC2016 # these variables are jq's
    local definitions='def near($target; $tolerance): (. - $target | fabs) <= $tolerance;
        def named($name): first(.[] | select(.name == $name)) // error("no row named \($name)");'
    result=$(jq "${@:3}" "$definitions [$filter] | length > 0 and all(. == true)" <<<"$json") || :
    [[ $result == true ]] && return
    printf 'not true: %s\nof: %s\n' "$filter" "$(jq -c . <<<"$json" 2>&1 | head -c 6000)" >&2
    return 1
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] && return
    printf 'no "%s" in:\n%s\n' "$2" "$1" >&2
    return 1
}
