#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, and runs each test in a subshell
# bats file_tags=slow
load common

needs_plugin() {
    [ -e "$BUILD_DIR/lib/flopmark/opencl.so" ] || skip "built without OpenCL"
}

# Sets $view to the OpenCL device that is the CPU.
needs_cpu_driver() {
    needs_plugin
    export FLOPMARK_BACKENDS=cpu,opencl POCL_WORK_GROUP_METHOD=loops # as tests/support/tested_device.c has it
    view=$(flopmark info --json | jq -r 'first(.devices[] | select(.same_as == "cpu") | .id)')
    [ -n "$view" ] || skip "needs OpenCL on the CPU"
}

# card SETTING...: `info` on the card of tests/opencl/fake_driver.c, and then on the fake back end's.
card() {
    needs_plugin
    run -0 env OCL_ICD_VENDORS="$BUILD_DIR/tests/fake-opencl.so" FLOPMARK_BACKENDS=opencl,fake FLOPMARK_FAKE=1 \
        "${@/#/FAKE_CL_}" flopmark info --json
}

peak() { echo "(.devices[0].peaks[] | select(.precision == \"$1\" and .unit == \"$2\").flops)"; }

@test "with no platform the back end is skipped, with the reason" {
    needs_plugin
    mkdir none
    export OCL_ICD_VENDORS=$PWD/none FLOPMARK_BACKENDS=cpu,opencl
    run -0 flopmark info --json
    holds '[.devices[].id] == ["cpu"] and (.unavailable[0] | .backend == "opencl" and (.reason | test("no OpenCL platform")))'
    run -2 flopmark run fma --device opencl:0
    contains "$output" "no OpenCL platform"
    contains "$output" "install"
}

@test "AMD's and Intel's cards have their published peaks" {
    card NAME=gfx90a:sramecc+:xnack- 'BOARD=AMD Instinct MI210' UNITS=104 MHZ=1700
    holds ".devices[0].name == \"AMD Instinct MI210 (gfx90a)\" and ($(peak fp64 vector) / 1e11 | round) == 226"
    card NAME=gfx1030 'BOARD=AMD Radeon RX 6900 XT' UNITS=40 MHZ=2250
    holds "$(peak fp32 vector) == 23.04e12 and $(peak fp64 vector) == 1.44e12"
    card 'NAME=Intel(R) Arc(TM) A770 Graphics' UNITS=512 MHZ=2400 FP64=0
    holds "($(peak fp32 vector) / 1e11 | round) == 197 and [$(peak fp64 vector)] == [] and .devices[0].fp64 == false"
}

@test "an unknown card has no peak, and a hint" {
    for name in 'Example GPU' 'AMD Radeon RX 7900 XTX (radeonsi, gfx1100, LLVM 17.0.6)'; do
        card "NAME=$name"
        holds '.devices[0] | [.peaks[].flops] == [null, null] and (.peak_hint | test("--machine"))'
    done
}

@test "a card is known again by its UUID or by any form of its address" {
    for setting in UUID=fa4e0000000000000000000000000000 BUS_INFO=00000000100000000000000000000000 NVIDIA_BUS=16 \
        TOPOLOGY=010000000000000000000000000000000000000000100000; do
        card "$setting"
        holds '[.devices[].same_as] == [null, "opencl:0"]'
    done
    card UUID=fa4e0000000000000000000000000001 TOPOLOGY=010000000000000000000000000000000000000000c30001
    holds '[.devices[].same_as] == [null, null] and .devices[0].pci_address == "0000:c3:00.1"'
    card
    holds '[.devices[].same_as] == [null, null]'
}

@test "a driver older than OpenCL 1.2 is skipped, with the reason" {
    card 'VERSION=OpenCL 1.1 Mesa'
    holds '[.devices[].id] == ["fake:0"] and (.unavailable[0].reason | test("OpenCL 1.2"))'
}

@test "the CPU through OpenCL has the CPU's peak, and counts once" {
    needs_cpu_driver
    run -0 flopmark info --device "cpu,$view" --json
    holds '.devices[0].peaks == .devices[1].peaks'
    run -0 flopmark info --device "$view" --json
    holds '[.devices[] | .same_as == null and .peaks[0].ops_per_cycle > 0] == [true]'
    run -0 flopmark info --device "$view" --threads 1 --json
    holds '.devices[0] | .peaks[0].flops == null and (.peak_hint | test("--threads"))'
    run -0 flopmark info --device "cpu,$view"
    [[ $output != *"Rpeak of these"* ]]
}

@test "LINPACK spans several buffers, and is a lower bound in the record, the table and the report" {
    needs_cpu_driver
    FLOPMARK_OPENCL_BUFFER=1048576 run -0 flopmark run linpack --device "$view" --size 601 --block 48 --repeat 1 \
        --out out --report
    contains "$output" "a portable lower bound"
    holds '[.results[] | select(.variant == "native") | .status == "passed" and .lower_bound] == [true]' out/*.json
    grep -rq "This is a portable lower bound" out
}

@test "rows are read, written and generated across buffers" {
    needs_cpu_driver
    CMOCKA_MESSAGE_OUTPUT=STDOUT FLOPMARK_OPENCL_BUFFER=2300000 \
        run -0 "$BUILD_DIR/tests/conformance-lu_storage" opencl '*(?, 7000?, *'
    contains "$output" "[  PASSED  ] 2 test(s)"
}

@test "LINPACK streams a matrix past the device's memory, and shares one with the CPU" {
    needs_cpu_driver
    run -0 --separate-stderr flopmark run linpack --device "$view" --size 1000 --block 32 --device-memory 7.9MB \
        --variant native --repeat 1 --json
    holds '[.results[].status] == ["passed"]'
    run -0 --separate-stderr flopmark run linpack --device "cpu+$view" --size 300 --block 32 --variant native \
        --repeat 1 --json
    holds 'all(.results[]; .status == "passed" and (.lower_bound == true) == (.device != "cpu"))'
    holds "[.results[] | [.update_kernels[]?.device]] == [[\"$view\"], [], [\"$view\"]]"
}

@test "GEMM is a lower bound, and a precision that it lacks is skipped" {
    needs_cpu_driver
    run -0 --separate-stderr flopmark run gemm --device "$view" --size 96 --precision fp64,fp16 --time 1s --json
    holds 'any(.results[]; .precision == "fp64" and .status == "passed" and .lower_bound)'
    holds '[.results[] | select(.precision == "fp16").reason | test("fp64 and fp32")] | unique == [true]'
}

@test "the search's choice of kernel is kept and named, every choice solves, and a damaged file is made again" {
    needs_cpu_driver
    solve() { flopmark run linpack --device "$view" --size 700 --block 128 --repeat 1 --time 0.2s --json 2>/dev/null; }
    solve >searched.json
    kept=("$XDG_CACHE_HOME"/flopmark/opencl-fp64-*)
    [[ ${#kept[@]} == 1 && $(<"${kept[0]}") == [0-4][+-][1-9]* ]]
    for choice in 0- 1- 2- 3- 4- 0+; do
        echo "${choice}1e9" >"${kept[0]}"
        solve >chosen.json
        holds '[.results[].status] == ["passed"]' chosen.json
        [ "$(<"${kept[0]}")" = "${choice}1e9" ]
        jq '.results[0].update_kernels[].algorithm' chosen.json >>names.json
    done
    jq -se '(unique | length) == 6 and all(.[:5][]; startswith("own kernel, ")) and .[5] == "CLBlastDgemm"' names.json
    rm "${kept[0]}"
    run -0 flopmark run linpack --device "$view" --size 200 --memory 3MB --repeat 1 --time 0.2s
    [ ! -e "${kept[0]}" ]
    echo "9 or 10" >"${kept[0]}"
    solve >again.json
    [[ $(<"${kept[0]}") == [0-4][+-][1-9]* ]]
}

@test "without FP64, LINPACK is skipped with the reason, and FP32 still runs" {
    needs_cpu_driver
    export FLOPMARK_OPENCL_FP64=0
    run -0 --separate-stderr flopmark run fma stream.triad --device "$view" --time 1s --size 5000 --json
    holds '[.results[] | select(.status == "passed") | [.benchmark, .precision]] | unique == [["fma", "fp32"], ["stream.triad", "fp32"]]'
    holds 'any(.results[]; .status == "skipped" and (.reason | test("no FP64")))'
    run -2 flopmark run linpack --device "$view"
    contains "$output" "no FP64"
}

@test "an array larger than one buffer is refused with the limit" {
    needs_cpu_driver
    FLOPMARK_OPENCL_BUFFER=1048576 run -2 flopmark run stream --device "$view" --size 200000
    contains "$output" "--size"
}
