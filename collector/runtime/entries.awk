# Reads `objdump -t` of the runtime's objects, and prints C that defines an entry (see entries.h) in
# place of each exported function. The file that `renames` names gets the wrappers' new names, for
# objcopy. Names of our own need no entry: they hide no other definition.
BEGIN { print "#include \"collector/runtime/entries.h\"" }

$2 ~ /^[gw]$/ && $3 == "F" && $(NF - 1) != ".hidden" && $NF !~ /^stacktally_/ {
    is_versioned = split($NF, parts, /@+/) > 1
    stem = parts[1] (is_versioned ? "." parts[2] : "")
    label = is_versioned ? "stacktally_entry_" stem : stem
    print $NF, stem ".wrapper" >renames
    printf "ENTRY(\"%s\", \"%s.wrapper\", \"%s\", \"%s\");\n", label, stem, parts[1], parts[2]
    if (is_versioned)
        printf "__asm__(\".symver %s, %s\");\n", label, $NF
    count++
}

END { exit !count }
