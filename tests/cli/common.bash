# Loaded by every .bats file. A test runs in a folder of its own, and sees none of the user's settings.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILD_DIR=$(cd "$ROOT" && cd "${BUILD:-build}" && pwd)
export ROOT BUILD_DIR PATH="$BUILD_DIR/bin:$PATH" DATA="$ROOT/tests/data"
# PoCL takes seconds to compile a kernel, so its cache outlives a test.
export POCL_CACHE_DIR=${POCL_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pocl/kcache}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    unset OPENBLAS_CORETYPE
    export XDG_CONFIG_HOME="$BATS_TEST_TMPDIR/config" XDG_CACHE_HOME="$BATS_TEST_TMPDIR/cache"
    export OMPI_MCA_orte_tmpdir_base=$BATS_FILE_TMPDIR # MPI jobs that share one race to make a folder in it
}

# holds FILTER [FILE]: the jq filter is true of the file, or of the last command's output.
holds() {
    local document
    # shellcheck disable=SC2154 # bats sets $output
    if [ $# -gt 1 ]; then document=$(cat "$2"); else document=$output; fi
    [ "$(jq "$1" <<<"$document")" = true ] && return
    echo "not true: $1" >&2
    head -c 4000 <<<"$document" >&2
    return 1
}

# contains TEXT PART
contains() {
    [[ $1 == *"$2"* ]] && return
    printf 'expected "%s" in:\n%s\n' "$2" "$1" >&2
    return 1
}
