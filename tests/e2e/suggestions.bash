# For tests of the commands that the default report suggests: `load suggestions`.

# run_suggestions ARGUMENT...: runs each command that `analyzer ARGUMENT...` prints, as printed. Each
# must succeed and say something. Leaves the report in report.txt, and the commands in commands.txt.
run_suggestions() {
    local command
    "${ANALYZER-analyzer}" "$@" >report.txt
    sed -nE 's/^( +Next|[A-Z][a-z ]+\?) +([^ ]*(analyzer|collect) .*)/\2/p' report.txt >commands.txt
    # None has been missed, and there is one.
    [[ $(grep -cE '  [^ ]*(analyzer|collect) ' report.txt) == "$(wc -l <commands.txt)" && -s commands.txt ]] || {
        cat report.txt >&2
        return 1
    }
    while IFS= read -r command; do
        BROWSER=true bash -c "$command" </dev/null >said.txt 2>&1 && [[ -s said.txt ]] &&
            ! grep -E 'had no effect|no sampled (function|code)' said.txt && continue
        printf 'this fails: %s\n%s\n' "$command" "$(<said.txt)" >&2
        return 1
    done <commands.txt
}
