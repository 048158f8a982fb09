# Runs awkward programs, each of which must be undisturbed and show the right stack. A program's
# first comments say how to build and judge it:
#
#   flags: ...     compiler flags
#   plugin: ...    also build the file, with these flags, as ./plugin.so
#   stack: a > b   frames from root to leaf, gaps allowed, in the samples of the last one
#   exit: N        its status, if not 0
#
# It prints "ok", and spends about 0.3 s in that last function.

options=() libc_flags=()

header() {
    sed -n "s|^// $1: *||p" "$2"
}

build_case() {
    local compiler=gcc flags
    [[ $1 == *.c ]] || compiler=g++
    read -ra flags < <(header flags "$1")
    "$compiler" "$1" -o case "${flags[@]}" "${libc_flags[@]}"
    if read -ra flags < <(header plugin "$1"); then
        "$compiler" "$1" -o plugin.so "${flags[@]}" "${libc_flags[@]}"
    fi
}

# check_stack 'a > b' LEAST_MICROSECONDS
check_stack() {
    analyzer -sort cpu -folded run.er | awk -v wanted="$1" -v least="$2" '
        BEGIN { last = split(wanted, names, " > ") }
        {
            weight = $NF
            sub(/ [0-9]+$/, "")
            count = split($0, frames, ";")
            next_name = 1
            is_hot = 0
            for (i = 1; i <= count; i++) {
                sub(/\(.*/, "", frames[i])
                is_hot = is_hot || frames[i] == names[last]
                if (next_name <= last && frames[i] == names[next_name]) next_name++
            }
            hot += is_hot * weight
            right += (next_name > last) * weight
        }
        END {
            print hot + 0, "microseconds in the function,", right + 0, "under the right callers"
            exit hot < least || right < 0.98 * hot
        }'
}

# check_corpus [LAUNCHER]: with any further options in the array `options`, and any flags for another
# C library in `libc_flags`.
check_corpus() {
    local file expected least failures=()
    ulimit -c 0
    for file in "$PROGRAMS"/runtime/corpus/*; do
        [[ $file != *_x86.c || $(uname -m) == x86_64 ]] || continue
        [[ $file == *.c || ${#libc_flags[@]} == 0 ]] || continue # our C++ library needs our libc
        build_case "$file"
        expected=$(header exit "$file")
        # The timer cannot see threads that are shorter than a tick.
        least=100000
        [[ $# == 0 || $file != */short_threads.c ]] || least=0
        run --separate-stderr timeout -k 5 120 "$@" collect -q -a off -p hi "${options[@]}" -O run.er ./case
        # shellcheck disable=SC2154 # run sets them
        echo "${file##*/}: status $status, output $output"
        [[ $status == "${expected:-0}" && $output == ok ]] &&
            check_stack "$(header stack "$file")" "$least" || failures+=("${file##*/}")
    done
    echo "failed: ${failures[*]}"
    ((${#failures[@]} == 0))
}
