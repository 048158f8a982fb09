# Shared by the tests under the simulated PMU of tests/pmu: `load simulated_pmu`, after `load helpers`.
PATH=$BUILD/obj/tests/pmu:$SOURCE/tests/pmu:$PATH

setup_file() {
    make -s -C "$BUILD" simulated-pmu
}

# require_stand_in [OPTION...]
require_stand_in() {
    local reason
    reason=$(stand_in "$@" virtual true 2>&1) || skip "$reason"
}
