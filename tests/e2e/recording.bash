# Shared by the tests of collect and its runtime: `load recording`, after `load helpers`.

# record [OPTION...] PROGRAM...: into run.er, replacing it.
record() {
    collect -q -O run.er "$@"
}

# report [EXPERIMENT]: the overview and the functions, as JSON in report.json.
report() {
    analyzer -json -overview -functions "${1:-run.er}" >report.json
}

# assert_burnt FUNCTION [EXPERIMENT [TIMES]]: it has the 0.1 s of CPU time that burn.h gives it, so
# many times. The margin covers a 10 ms tick at either end, and a virtual machine's late timers.
assert_burnt() {
    report "${2:-}"
    assert_json ".functions | named(\"$1\").inclusive.cpu / ${3:-1} | near(0.1; 0.05)" report.json
}

# assert_unseen FUNCTION: in the last report.
assert_unseen() {
    assert_json "[.functions[] | select(.name == \"$1\" and .inclusive.cpu > 0)] == []" report.json
}

require_root() {
    ((EUID == 0)) || skip "needs root"
}

# Builds ./deny_perf, which runs a command as a container would.
require_seccomp() {
    compile runtime/deny_perf.c
    ./deny_perf true || skip "seccomp filters are not available here"
}

# Enters a folder that root shares with user 65534, with a copy of the build. teardown must remove $public_folder.
enter_public_folder() {
    public_folder=$(mktemp -d /tmp/stacktally-test.XXXXXX)
    cd "$public_folder" || return
    cp -r "$BUILD/bin" "$BUILD/lib" .
    chmod -R a+rX bin lib
    ((EUID != 0)) || chown 65534 .
    PATH=$public_folder/bin:$PATH
}

# build_go FLAG_OR_FILE...: into ./program.
build_go() {
    require_tool go
    local oldest=18
    [[ $(uname -m) == x86_64 ]] || oldest=26 # 1.19 loses the frame pointer at each change of stack
    [[ $(go version) =~ go1\.([0-9]+) && ${BASH_REMATCH[1]} -ge $oldest ]] || skip "needs Go 1.$oldest"
    GOCACHE=$BATS_FILE_TMPDIR/go GOPATH=$PWD/go GOPROXY=off GOTOOLCHAIN=local GOFLAGS='' \
        go build -o program "$@"
}
