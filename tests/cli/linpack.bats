load common

export FLOPMARK_BACKENDS=fake FLOPMARK_FAKE=1

linpack() {
    run --separate-stderr flopmark run linpack --repeat 1 --time 1s --json "$@"
}

@test "both variants solve HPL's own matrix, on the CPU too" {
    linpack --device cpu,fake:0 --size 100
    [ "$status" -eq 0 ]
    holds '[.results[].variant] == ["native", "vendor", "native", "vendor"]'
    holds 'all(.results[]; .counts_as_rmax and .check.residual < 16 and (.check.norm_x - 2.775421 | fabs) < 1e-6)'
    holds 'all(.results[]; (.value * .seconds - (2 / 3 * 1e6 + 1.5e4) | fabs) < 1e-3)'
}

@test "any size and block size work" {
    linpack --size 1,2,37 --block 5 --variant native
    holds '[.results[] | .status, .parameters.block] == ["passed", 1, "passed", 2, "passed", 5]'
    FLOPMARK_BLOCKS=24,8,4 linpack --size 200 --variant native
    holds '.results[0] | .status == "passed" and .parameters.block == 24'
    FLOPMARK_BLOCKS=24,8 linpack --size 200
    [ "$status" -eq 2 ]
    contains "${stderr:?}" "FLOPMARK_BLOCKS: three numbers"
}

@test "a wrong or NaN answer at the default size has no rate" {
    for fault in wrong nan; do
        FLOPMARK_FAKE=fault=$fault,at=solve_triangle,memory=3e6 linpack --variant native
        [ "$status" -eq 1 ]
        holds '.results[0] | .status == "failed" and .value == null and (.counts_as_rmax | not)'
        holds '.results[0].reason | contains("wrong answer")'
    done
}

@test "the default size is on the ladder, and a longer run is advised" {
    FLOPMARK_FAKE=flops=1e8 linpack --variant native
    holds '.results[0] | (.parameters.size | IN(256, 512)) and (.notes[0] | contains("--size 4096 fits"))'
}

@test "percentages go by the free memory, and too large a size is refused with the largest that fits" {
    export FLOPMARK_FAKE=memory=4294967296,free=2e6
    linpack --size 90% --variant native
    holds '.results[0] | .status == "passed" and .parameters.size == 474'
    linpack --size 8192 --memory 1MB
    [ "$status" -eq 2 ]
    contains "$stderr" "needs 512 MiB"
    [[ $stderr =~ "the largest that fits is --size "([0-9]+) ]]
    linpack --size "${BASH_REMATCH[1]}" --variant native
    holds '.results[0] | .status == "passed" and .parameters.streamed_columns == null'
}

@test "a size past the device's memory is streamed, and says so" {
    linpack --size 400 --device-memory 800kB
    [ "$status" -eq 0 ]
    holds '.results[0] | .status == "passed" and .parameters.streamed_columns > 150 and .memory_bytes <= 8e5'
    holds '.results[0].warnings[0] | contains("streamed from the host")'
    holds '.results[1] | .variant == "vendor" and .status == "skipped"'
}

@test "the emulated variant is labelled, and has neither Rmax nor efficiency" {
    linpack --size 64 --variant emulated
    holds '.results[0] | .status == "passed" and .arithmetic == "emulated fp64"'
    holds '.results[0] | .counts_as_rmax == false and .peak == null and .efficiency == null'
    FLOPMARK_FAKE=lacks=emulated linpack --size 64 --variant native,emulated
    holds '[.results[].status] == ["passed", "skipped"]'
}

@test "--full sweeps the sizes up to the largest" {
    FLOPMARK_FAKE=memory=3e6 linpack --full --variant native
    holds '[.results[].parameters.size] == [256, 512]'
}

@test "joined devices share by their measured rates, and agree with one alone" {
    FLOPMARK_FAKE='name=Fast,flops=1e8;name=Slow,flops=2e7' linpack --device gpus --size 200 --block 8 --variant native
    [ "$status" -eq 0 ]
    holds '[.results[].device] == ["fake:0+fake:1", "fake:0", "fake:1"]'
    holds '.results[0] | ([.shares[].fraction] | add - 1 | fabs) < 1e-9 and .lost_seconds.copies >= 0'
    holds '.results[0].shares | (.[0].fraction - .[0].calibrated_flops / (map(.calibrated_flops) | add) | fabs) < 0.1'
    holds '.results[0].peak == .results[1].peak + .results[2].peak'
    holds '(.results[0].check.norm_x_1 - .results[1].check.norm_x_1 | fabs) < 1e-8'
}

@test "joined devices take a grid, and one that does not match them is refused" {
    FLOPMARK_FAKE=4 linpack --device gpus --grid 2x2 --size 100 --block 16 --variant native
    holds '.results[0] | .parameters.grid == [2, 2] and .communicator == "threads" and
        (.check.norm_x_1 - 77.951231 | fabs) < 1e-6 and ([.shares[].fraction] | add - 1 | fabs) < 1e-9'
    FLOPMARK_FAKE=4 linpack --device gpus --size 100 --block 16 --variant native
    holds '.results[0].parameters.grid == [1, 4]' # they cannot vote
    for devices in gpus fake:0 fake:0+fake:1+fake:2,fake:0+fake:1; do
        FLOPMARK_FAKE=4 linpack --device $devices --grid 3x1
        [ "$status" -eq 2 ]
        contains "$stderr" "a 3 x 1 grid needs 3 joined devices"
    done
}

@test "the table shortens a long list of joined devices" {
    FLOPMARK_FAKE=9 run -0 --separate-stderr flopmark run linpack --device gpus --grid 3x3 --size 40 --variant native \
        --repeat 1 --time 0.1s
    contains "$output" "LINPACK on fake:0 and 8 more, 9 x Fake GPU, N = 40"
}

@test "the parts of a card are joined, count as the card once, and are set beside the whole" {
    run -0 --separate-stderr flopmark run linpack linpack-mxp --device fake:0/4 --grid 2x2 --size 100 --block 16 \
        --variant native --repeat 1 --time 1s --json
    holds '[.results[] | .device] | unique == ["fake:0", "fake:0.0+fake:0.1+fake:0.2+fake:0.3"]'
    holds '.results | length == 4 and all(.status == "passed") and .[0].peak == .[2].peak and .[1].peak == .[3].peak'
    holds '.results[0] | [.conditions[].device] == ["fake:0"] and .ledger.gemm_flops == null and
        (.check.norm_x_1 - 77.951231 | fabs) < 1e-6'
    for devices in fake:0/1 fake:0/17 fake:0/x cpu/2 fake/2 fake:0/2+cpu fake:0/2,fake:0/4; do
        linpack --device $devices
        [ "$status" -eq 2 ]
        contains "$stderr" "--device"
    done
}

@test "the CPU beside a GPU does a part of the flops" {
    linpack --device cpu+fake:0 --size 300 --block 16 --variant native
    holds '.results[0] | .status == "passed" and .shares[0].device == "cpu" and .shares[0].fraction > 0'
}

@test "a slow device is measured alone at a size that it can afford" {
    FLOPMARK_FAKE='name=Slow,flops=2e7;name=Fast' linpack --device fake:0+fake:1 --size 1100 --variant native
    holds '[.results[] | .status, .parameters.size] == ["passed", 1100, "passed", 256, "passed", 1100]'
}

@test "a chosen block is set beside the default one, and a default one is not" {
    FLOPMARK_FAKE=1 run -0 --separate-stderr flopmark run linpack --device fake:0 --size 600 --block 3 --variant native \
        --repeat 1 --time 0.3s --json
    holds '.results | length == 1 and (.[0] | .default_block > 3 and .ledger.gemms[0].parameters.block == 3 and
        .ledger.default_gemms[0].parameters.block == .default_block)'
    FLOPMARK_FAKE=1 run -0 --separate-stderr flopmark run linpack --device fake:0 --size 601 --variant native \
        --repeat 1 --time 0.3s --json
    holds '.results[0] | .default_block == null and .ledger.default_gemms == null and .ledger.gemms[0].parameters.size % 2 == 0'
}

@test "blocks that a memory cap narrowed are set beside the default ones" {
    for cap in 8.4MB 9.2MB; do # with the second, only the limit on working space narrows them
        FLOPMARK_FAKE=1 run -0 --separate-stderr flopmark run linpack --device fake:0 --size 1000 --device-memory "$cap" \
            --variant native --repeat 1 --time 0.3s --json
        holds '.results[0] | .narrowed_for_memory and .parameters.streamed_columns == null and
            .default_block == 64 and .parameters.block < 64 and .ledger.default_gemms[0].parameters.block == 64'
    done
}

@test "the search for cliffs lists each size against the first, and names a slow or failed one" {
    FLOPMARK_FAKE=1 BUILD=$BUILD_DIR run "$ROOT/scripts/find-cliffs" sizes 256 --device fake:0 --repeat 1 --time 1s
    [[ ${#lines[@]} == 7 && ${lines[0]} == *"N 256 "*1.000 && ${lines[1]} == *"N 257 "* ]]
    FLOPMARK_FAKE=fault=wrong,at=update BUILD=$BUILD_DIR run -1 "$ROOT/scripts/find-cliffs" sizes 256 --device fake:0 --repeat 1
    contains "$output" FAILED
    run -2 "$ROOT/scripts/find-cliffs" sizes many
}
