#!/usr/bin/env bats
# Stripped programs: advice, and debug files from a debuginfod on loopback.

load helpers

record_stripped() {
    mkdir served
    compile analyzer/shares.c -Wl,--build-id -o served/shares
    strip -o shares served/shares
    collect -q -o run.er "$@" ./shares 60
    BUILD_ID=$(readelf -n shares | sed -n 's/.*Build ID: //p')
}

# It has no option for an address, so it gets a network of its own, which has only loopback.
with_server() {
    unshare --map-root-user --net true || skip 'no network namespace can be made here'
    # shellcheck disable=SC2016 # for the inner shell
    DEBUGINFOD_CACHE_PATH=$PWD/cache unshare --map-root-user --net bash -ec '
        ip link set lo up
        debuginfod -d :memory: -p 8002 -F served >server.log 2>&1 &
        trap "kill $!" EXIT
        export DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1
        for ((tries = 0; tries < 600; tries++)); do
            debuginfod-find debuginfo "$1" >/dev/null 2>&1 && break
            rm -rf cache
            sleep 0.1
        done
        rm -rf cache
        eval "$2"' server "$BUILD_ID" "$1"
}

@test "the file that would name a stripped program is given" {
    record_stripped
    run -0 analyzer run.er
    assert_contains "$output" 'is in functions of shares, which is stripped'
    assert_contains "$output" "/usr/lib/debug/.build-id/${BUILD_ID:0:2}/${BUILD_ID:2}.debug"
    collect -q -o named.er served/shares 60
    [[ $(analyzer named.er) != *stripped* ]]
}

@test "the package is the one that dpkg names" {
    require_tool dpkg-query sqlite3
    local library package
    library=$(ldd "$(command -v sqlite3)" | awk '/libsqlite3/ {print $3}')
    package=$(dpkg-query -S "$(realpath "$library")" | cut -d: -f1) || skip 'libsqlite3 is from no package'
    collect -q -o run.er sqlite3 :memory: \
        'with recursive n(i) as (select 1 union all select i + 1 from n limit 400000) select count(distinct hex(i * 7919 % 99991)) from n'
    [[ ! -d run.er/archive/debug || $(analyzer -functions run.er) == *'(<libsqlite3'* ]] || skip 'its debug file is installed'
    assert_contains "$(analyzer -functions run.er)" "install the package $package-dbgsym"
}

@test "a debug file and a lost program are fetched, and can be archived" {
    require_tool debuginfod debuginfod-find unshare ip
    grep -q 'define HAVE_DEBUGINFOD' "$BUILD/config.h" || skip 'built without libdebuginfod'
    record_stripped -a off
    rm shares
    with_server 'analyzer -json -overview -functions run.er >fetched.json; analyzer -archive run.er
        strip -o shares served/shares; collect -q -o later.er ./shares 60'
    assert_json '.functions[1].name == "spin", .overview.warnings == []' fetched.json
    rm -r cache served
    analyzer -json -overview -functions run.er | diff fetched.json -
    analyzer -json -functions later.er >later.json
    assert_json '.functions[1].name == "spin"' later.json
}
