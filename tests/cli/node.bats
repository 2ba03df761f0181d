#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, and gives each test a shell of its own
# bats file_tags=slow
load common
load hosts
load running

SMALL=(--variant native --size 32 --repeat 1 --time 0.2s)
DEVICES='[.results[].device]'

# measure GPUS ARGUMENT...
measure() {
    FLOPMARK_FAKE=$1 run -0 --separate-stderr flopmark run "${@:2}" --json
}

has_processes() {
    [ "$(session_processes "$pid" | wc -l)" = "$1" ]
}

@test "like GPUs are measured side by side and then together, and the record keeps each one's results in a row" {
    measure 3 linpack linpack-mxp "${SMALL[@]}"
    holds "$DEVICES"' == ["fake:0", "fake:0", "fake:1", "fake:1", "fake:2", "fake:2", "fake:0+fake:1+fake:2", "fake:0+fake:1+fake:2"]'
    holds '[.results[].side_by_side.gpus] == [3, 3, 3, 3, 3, 3, null, null] and all(.results[]; .status == "passed")'
    holds '.results | .[6].counts_as_rmax and .[6].peak == 3 * .[0].peak'
}

@test "the shared solve is the headline" {
    FLOPMARK_FAKE='count=2;flops=1e5' run -0 --separate-stderr flopmark run linpack "${SMALL[@]}"
    [ "$(grep -c '^LINPACK on' <<<"$output")" = 1 ]
    grep -q '^fake:0 and 2 more  linpack ' <<<"$output"
    contains "${lines[-3]}" "LINPACK on fake:0+fake:1+fake:2, 3 x Fake GPU, N = 32"
    [[ ${lines[-1]} =~ Each\ GPU\ by\ itself:\ from\ .*\(fake:2\)\ to\ .*\(fake:[01]\) ]]
}

@test "a shared solve gets a real size even when timing its GPUs has used up the budget" {
    measure count=8,flops=1e9 linpack --variant native --repeat 1 --time 2s
    holds '.results[-1] | .device == ([range(8) | "fake:\(.)"] | join("+")) and .parameters.size > 256'
}

@test "--one-by-one, --device and --in-process measure them in turn, with no shared solve" {
    for option in --one-by-one --device=fake --in-process; do
        measure 2 linpack "${SMALL[@]}" "$option"
        holds "$DEVICES"' == ["fake:0", "fake:1"] and all(.results[]; has("side_by_side") | not)'
    done
}

@test "only idle GPUs of one model make a node" {
    fake_nvml 'busy=0;busy=0;busy=0;busy=0;processes=1;busy=0;busy=0'
    measure 'name=A;name=B;name=A;name=C;name=A;name=B;name=A,fault=open' linpack "${SMALL[@]}"
    holds '[.results[] | [.device, .status[:4], .side_by_side.gpus] | join(" ")] == ["fake:0 pass 2", "fake:1 pass 2",
        "fake:2 pass 2", "fake:3 pass ", "fake:4 skip ", "fake:5 pass 2", "fake:6 skip ", "fake:0+fake:2 pass ", "fake:1+fake:5 pass "]'
    measure count=2,integrated=1 linpack "${SMALL[@]}"
    holds "$DEVICES"' == ["fake:0", "fake:1"]'
}

@test "a default run copies from each GPU to the next" {
    measure count=3,memory=4e6 --variant native --repeat 1 --time 0.2s
    holds '[.results[] | select(.benchmark == "link.peer") | .parameters | [.from, .to]] ==
        [["fake:0", "fake:1"], ["fake:1", "fake:2"], ["fake:2", "fake:0"]]'
}

@test "links take turns, and so does a solve that spills into the host's memory" {
    measure 2 stream.copy link.h2d --variant native --size 4096 --repeat 1 --time 0.2s
    holds '[.results[] | [.device, .benchmark, .side_by_side.gpus]] | unique == [["fake:0", "link.h2d", null],
        ["fake:0", "stream.copy", 2], ["fake:1", "link.h2d", null], ["fake:1", "stream.copy", 2]]'
    measure count=2,memory=4e5 linpack --variant native --size 240 --block 8 --repeat 1 --time 0.2s
    holds '.results[:2] | all(.parameters.streamed_columns > 0 and .side_by_side == null and .status == "passed")'
}

@test "side by side, a result has its own card's power, and the shared solve the node's" {
    fake_nvml 'watts=100;watts=200'
    measure 2 linpack "${SMALL[@]}" --watts 1000
    holds '[.results[].power | .scope, .source] == ["board", "nvml", "board", "nvml", "node", "typed"]'
    holds '.results[0] | .power.others == [] and any(.notes[]; test("--one-by-one"))'
}

@test "each worker gets CPUs of its own, near its GPU where all can have that" {
    x86_cpu 2 4 0 GenuineIntel 6 143 Xeon
    for near in 0=4-7 1=4-7 2=0-3; do system_file "/sys/bus/pci/devices/0000:1${near%=*}:00.0/local_cpulist" "${near#*=}"; done
    system_file /proc/meminfo 'MemTotal: 67108864 kB' 'MemAvailable: 67108864 kB'
    measure 3 stream.copy "${SMALL[@]}"
    holds '[.results[].side_by_side.cpus] == ["4-5", "6-7", "0-3"]'
    measure 4 stream.copy "${SMALL[@]}"
    holds '[.results[].side_by_side.cpus] == ["0-1", "2-3", "4-5", "6-7"]'
}

@test "a host with too few CPUs or too little memory measures them in turn, and says so" {
    x86_cpu 1 1 0 GenuineIntel 6 143 Xeon
    measure count=2,fma64=5e11 linpack "${SMALL[@]}"
    holds "$DEVICES"' == ["fake:0", "fake:1", "fake:0+fake:1"] and all(.results[]; .side_by_side == null)'
    contains "$stderr" "in turn: side by side, each needs a CPU, and the run may use 1"
    x86_cpu 1 2 0 GenuineIntel 6 143 Xeon
    measure count=2,fma64=5e11 linpack "${SMALL[@]}" --memory 1.5GiB
    contains "$stderr" "each needs 1 GiB"
}

@test "all workers run at once, and Ctrl-C or a kill ends them all" {
    for signal in INT KILL; do
        FLOPMARK_FAKE='count=1;count=2,fault=hang,at=factor_panel' start run linpack "${SMALL[@]}"
        eventually saved "$DEVICES"' == ["fake:0"]'
        eventually has_processes 4 # the first worker waits for the next benchmark
        kill -"$signal" "$pid"
        finish
        holds '.complete == false and [.results[].status] == ["passed"]' results/*.json
        rm -r results
    done
}

# count_processes GPUS BENCHMARK...: the loader writes one log for each.
count_processes() {
    local logs
    logs=$(mktemp -d -p .)
    FLOPMARK_FAKE=$1 LD_DEBUG=files LD_DEBUG_OUTPUT=$logs/log flopmark run "${@:2}" "${SMALL[@]}" >/dev/null 2>&1 || true
    find "$logs" -type f | wc -l
}

@test "a GPU keeps its worker from one benchmark to the next, but not after a fault, nor through turns" {
    for_one=$(count_processes 2 fma)
    [ "$(count_processes 2 fma stream.copy stride)" = "$for_one" ]
    [ "$(count_processes 'count=1;fault=wrong,at=stream' fma stream.copy stride)" = $((for_one + 1)) ]
    [ "$(count_processes 2 fma link.h2d stride)" = $((for_one + 4)) ]
}

@test "a hang is seen while the other workers talk, and spares the shared solve" {
    FLOPMARK_FAKE='flops=1e6;fault=hang,at=factor_panel' run -1 --separate-stderr \
        flopmark run linpack --variant native --size 32 --repeat 20 --time 0.2s --hang-timeout 2s --json
    holds '[.results[].status] == ["passed", "failed", "skipped"] and (.results[1].reason | test("hung"))'
    holds '.results[2].reason == "fake:1 failed it by itself"'
}

@test "a burn-in names the GPU that is far slower than its like" {
    FLOPMARK_FAKE='count=2,flops=4e5;flops=2e4;name=Other,flops=2e4' run -0 --separate-stderr \
        flopmark stress --size 16 --duration 0.8s
    [[ $output =~ fake:2:\ SLOW:\ it\ ran\ at\ [0-9.]+%\ of\ the\ rate\ of\ fake:[01] ]]
    holds '.results | (.[2].versus_siblings - .[2].value / ([.[0, 1].value] | max) | fabs) < 1e-6 and .[3].versus_siblings == null' results/*.json
    holds '.results | all(any(.warnings[]?; test("SLOW")) == ((.versus_siblings // 1) < 0.8))' results/*.json
}
