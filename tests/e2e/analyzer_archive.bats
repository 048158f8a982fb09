#!/usr/bin/env bats
# An experiment stands alone, and damage costs only what it hit.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

REPORTS=(-overview -header -functions -lines -pcs -calltree -objects -source spin -disasm five)

# Builds from a copy of the source, which the test may change.
record() {
    [[ -f shares.c ]] || cp "$PROGRAMS/analyzer/shares.c" .
    compile shares.c "${LINK_FLAG:--Wl,--build-id}"
    collect -q -O run.er "$@" ./shares 60 >/dev/null
}

rebuild_differently() {
    sed -i '1i /* a new first line */' shares.c
    sed -i 's/five/cinq/g' shares.c
    compile shares.c -O1 "${LINK_FLAG:--Wl,--build-id}"
}

teardown() {
    chmod -R u+w "$BATS_TEST_TMPDIR"
}

@test "reports are the same after tar, elsewhere, read-only, without the program or its source" {
    for LINK_FLAG in -Wl,--build-id -Wl,--build-id=none; do
        record
        analyzer "${REPORTS[@]}" -json "${REPORTS[@]}" run.er >before
        tar -cf run.tar run.er
        rm -r run.er shares shares.c
        mkdir "elsewhere$LINK_FLAG"
        tar -xmf run.tar -C "elsewhere$LINK_FLAG"
        chmod -R a-w "elsewhere$LINK_FLAG"
        analyzer "${REPORTS[@]}" -json "${REPORTS[@]}" "elsewhere$LINK_FLAG/run.er" | diff before -
        grep -q 'the loop' before
    done
}

@test "rebuilding changes nothing in an old experiment" {
    for LINK_FLAG in -Wl,--build-id -Wl,--build-id=none; do
        rm -f shares.c
        record
        analyzer "${REPORTS[@]}" run.er >before
        rebuild_differently
        analyzer -archive run.er
        analyzer "${REPORTS[@]}" run.er | diff before -
    done
}

@test "without an archive, a rebuilt program is not used, and the report says why" {
    for LINK_FLAG in -Wl,--build-id -Wl,--build-id=none; do
        rm -f shares.c
        record -a off
        run -0 --separate-stderr analyzer -json -functions run.er
        assert_json '.functions[1].name == "spin"'
        rebuild_differently
        run -0 --separate-stderr analyzer -json -overview -functions run.er
        assert_json '.functions[1].name == "<Unknown> (<shares>)", any(.overview.warnings[]; test("gone or has changed"))'
    done
}

@test "-archive completes an experiment that was recorded without one" {
    record -a off
    analyzer "${REPORTS[@]}" run.er >before
    analyzer -archive run.er
    rm shares shares.c
    analyzer "${REPORTS[@]}" run.er | diff before -
}

@test "-a ldobjects leaves the sources out" {
    record -a ldobjects
    rm shares shares.c
    run -0 analyzer -source spin run.er
    assert_contains "$output" 'neither in the archive nor at that path'
}

@test "the archive's memo of frames changes no report, whether it is there, damaged or gone" {
    record
    local memos=(run.er/archive/frames/*) memo
    [[ -f ${memos[0]} ]]
    analyzer -json "${REPORTS[@]}" run.er >before
    for memo in "${memos[@]}"; do sed -i 's/spin/spun/' "$memo"; done
    analyzer -json "${REPORTS[@]}" run.er | diff before -
    rm "${memos[@]}"
    analyzer -json "${REPORTS[@]}" run.er | diff before -
}

@test "-a ldobjects keeps debug files and split DWARF" {
    compile analyzer/shares.c -gdwarf-4 -gsplit-dwarf -o split
    compile analyzer/shares.c
    objcopy --only-keep-debug shares shares.debug
    objcopy --strip-all --add-gnu-debuglink=shares.debug shares
    collect -q -a ldobjects -o linked.er ./shares 40
    collect -q -a ldobjects -o split.er ./split 40
    rm shares shares.debug split ./*.dwo
    for experiment in linked.er split.er; do
        run -0 --separate-stderr analyzer -json -functions "$experiment"
        assert_json '.functions[1].name == "spin"'
    done
}

@test "a source that changed since the build is flagged" {
    cp "$PROGRAMS/analyzer/shares.c" .
    compile shares.c
    echo '/* edited */' >>shares.c
    touch -d '1 minute' shares.c
    collect -q -o run.er ./shares 40
    rm shares.c
    run -0 analyzer -source spin run.er
    assert_contains "$output" 'has changed since the build'
}

@test "the compiler's checksum, where there is one, decides instead of the time" {
    require_tool clang
    CC=clang record -a ldobjects 2>/dev/null
    touch -d '1 minute' shares.c
    run -0 --separate-stderr analyzer -json -source spin run.er
    assert_json '.source[0].changed == false'
    echo '/* edited */' >>shares.c
    touch -d '1 year ago' shares.c
    run -0 --separate-stderr analyzer -json -source spin run.er
    assert_json '.source[0].changed'
}

@test "a source with other line ends reads as a clean one" {
    for ending in '\r\n' '\r'; do
        { printf '\xef\xbb\xbf' && awk -v ORS="$ending" 1 "$PROGRAMS/analyzer/shares.c"; } >shares.c
        record
        analyzer -json -source shares.c run.er | jq -r '.source[].text' | diff "$PROGRAMS/analyzer/shares.c" -
    done
}

@test "a damaged block costs that block only, and the overview says so" {
    require_perf_events
    compile analyzer/shares.c
    collect -q -p 50u -o whole.er ./shares 100
    local stream samples
    stream=$(cd whole.er && echo streams/*.stream)
    samples=$(analyzer -json -overview whole.er | jq .overview.samples)
    # In the records or in the header, of each of the process's two blocks and of a sample block.
    for offset in 30 0 $((4096 + 9)) $((2 * 4096 + 4)) $((3 * 4096 + 100)) $((3 * 4096 + 1)); do
        rm -rf run.er
        cp -r whole.er run.er
        printf 'XYZ' | dd of="run.er/$stream" bs=1 seek="$offset" conv=notrunc status=none
        run -0 --separate-stderr analyzer -json -overview -functions run.er
        # A sample takes at least 8 of a block's 4096 bytes.
        assert_json '(.overview | .damaged_blocks == 1 and (.complete | not) and any(.warnings[]; test("damaged"))
            and .samples >= $samples - $most_lost), any(.functions[]; .name == "five")' <(echo "$output") \
            --argjson samples "$samples" --argjson most_lost $((offset < 2 * 4096 ? 0 : 512))
    done
}

@test "any file of an experiment may be cut short or be a pipe" {
    record
    local file size
    while read -r file; do
        size=$(stat -c %s "$file")
        mv "$file" kept
        for length in 0 1 70 $((size / 2)) $((size - 1)) pipe; do
            if [[ $length == pipe ]]; then mkfifo "$file"; else head -c "$length" kept >"$file"; fi
            run timeout 60 analyzer -overview -pcs -disasm five run.er
            ((status <= 2))
            [[ $output != *Sanitizer* && $output != *'runtime error'* && $output != *CRITICAL* ]]
            rm "$file"
        done
        mv kept "$file"
    done < <(find run.er -type f -size -200k)
}
