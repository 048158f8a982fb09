# Finds the JDKs of version 17 or later that are installed.

version_of() {
    sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$1/release"
}

# Oldest first.
list_jdks() {
    local home
    for home in ${JAVA_HOME:+"$JAVA_HOME"} /usr/lib/jvm/*; do
        if [[ -x $home/bin/javac && -f $home/release ]] && (($(version_of "$home") >= 17)); then
            echo "$(version_of "$home") $(realpath "$home")"
        fi
    done | sort -u | sort -n | cut -d' ' -f2-
}
