#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, and gives each test a shell of its own
# bats file_tags=slow
load common
load hosts
load running

SMALL=(linpack --size 64 --repeat 1)
STATUSES='[.results[] | .device + " " + .variant + " " + .status]'
ONLY_ONE_FAILED='["fake:0 native failed", "fake:0 vendor passed", "fake:1 native passed", "fake:1 vendor passed",
    "fake:0+fake:1 native skipped"]'

# fails_alone FAULT REASON [OPTION...]: the fault strikes the first device's own LU, and nothing else.
fails_alone() {
    FLOPMARK_FAKE="fault=$1,at=solve_triangle;count=1" run -1 --separate-stderr flopmark run "${SMALL[@]}" --json "${@:3}"
    holds "$STATUSES == $ONLY_ONE_FAILED"
    holds ".results[0] | .value == null and .counts_as_rmax == false and (.reason | test(\"$2\"))"
}

@test "a wrong answer has no rate, and exits 1 with and without --json" {
    fails_alone nan residual
    FLOPMARK_FAKE=fault=wrong,at=solve_triangle run -1 flopmark run "${SMALL[@]}"
    contains "$output" FAILED
}

@test "a crash fails its own result only" {
    fails_alone crash crashed
}

@test "a hang fails its own result only" {
    fails_alone hang hung --hang-timeout 2s
}

@test "a card that vanishes fails its own result only" {
    fails_alone vanish .
}

@test "a failed allocation gives no number, and the other device goes on" {
    FLOPMARK_FAKE="fault=memory;count=1" run -1 --separate-stderr flopmark run "${SMALL[@]}" --json
    holds 'all(.results[]; if .device == "fake:1" then .value > 0 else .value == null and .reason != null end)'
}

@test "every point gets a status when the worker crashes again and again" {
    FLOPMARK_FAKE=fault=crash,at=factor_panel run -1 --separate-stderr \
        flopmark run linpack --variant native --size 10,20,30,40,50,60 --repeat 1 --json
    holds '[.results[] | select(.status == "failed") | .parameters.size] == [10, 20, 30, 40, 50, 60]'
    holds '.results[-1].reason | test("not run")'
}

@test "a card that cannot be opened is skipped, unless it was named" {
    export FLOPMARK_FAKE="fault=open;count=1"
    run -0 --separate-stderr flopmark run "${SMALL[@]}" --json
    holds "$STATUSES"' == ["fake:0 native skipped", "fake:1 native passed", "fake:1 vendor passed"]'
    run -2 --separate-stderr flopmark run "${SMALL[@]}" --device fake:0,fake:1
    contains "$stderr" "cannot run on fake:0"
}

@test "a busy card is skipped, unless it was named; its results are then marked" {
    export FLOPMARK_FAKE=2
    fake_nvml 'processes=2;processes=0'
    run -0 --separate-stderr flopmark run "${SMALL[@]}" --json
    holds "$STATUSES"' == ["fake:0 native skipped", "fake:1 native passed", "fake:1 vendor passed"]'
    holds '(.results[0].reason | test("busy")) and all(.results[1].shared[]; .cause != "process")'
    run -0 --separate-stderr flopmark run "${SMALL[@]}" --device gpus --json
    holds '[.results[].device] == ["fake:1", "fake:1"] and (.notes[0] | test("fake:0"))'
    run -0 --separate-stderr flopmark run "${SMALL[@]}" --device fake:0 --json
    holds 'all(.results[]; .status == "passed" and any(.shared[]; .cause == "process"))'
}

# The first device finishes, and the second then hangs for as long as the test needs.
start_and_stall() {
    FLOPMARK_FAKE="count=1;fault=hang,at=factor_panel" start run "${SMALL[@]}"
    eventually saved '.results | length == 2'
}

@test "Ctrl-C and SIGTERM exit 130 and keep what finished" {
    for signal in INT TERM; do
        start_and_stall
        kill -"$signal" -- -"$pid"
        finish
        [ "$status" = 130 ]
        holds '.complete == false and [.results[].status] == ["passed", "passed"]' results/*.json
        contains "$(cat out)" "fake:0"
        rm -r results
    done
}

@test "a worker that hangs dies with a parent that is killed" {
    start_and_stall
    has_workers() { [ "$(session_processes "$pid" | wc -l)" = 3 ]; } # the other GPU's waits for the next benchmark
    eventually has_workers
    kill -KILL "$pid"
    finish
    holds '.complete == false and (.results | length) == 2' results/*.json
}

@test "200 kills of the parent or a worker leave only whole records, and no process" {
    local lanes=()
    for seed in 1 2 3 4; do
        setsid bash "$BATS_TEST_DIRNAME/kill_at_random.bash" "$seed" 50 flopmark run linpack --size 8,16 --repeat 1 --time 0.1s 3>&- &
        lanes+=($!)
    done
    for pid in "${lanes[@]}"; do
        finish
        [ "$status" = 0 ]
    done
    jq -s . results/*.json >all.json
    holds 'length > 20 and any(.complete == false)' all.json
    holds 'all(.[].results[]; (.status == "passed") == (.value != null))' all.json
    [ "$(jq length all.json)" = "$(find results -type f -name '*.json' | wc -l)" ]
}

@test "runs at the same moment never overwrite each other" {
    local pids=()
    for label in 1 2 3 4 5 6; do
        flopmark run "${SMALL[@]}" --label same --seed "$label" >/dev/null 2>&1 3>&- &
        pids+=($!)
    done
    wait "${pids[@]}"
    [ "$(jq -sc '[.[] | select(.complete) | .results[0].parameters.seed] | sort' results/*.json)" = '[1,2,3,4,5,6]' ]
}

@test "when the disk fills, the record stays whole and the results are still printed" {
    flopmark run "${SMALL[@]}" --out first >/dev/null 2>&1
    blocks=$(($(wc -c <"$(echo first/*.json)") / 1024 + 1))
    # shellcheck disable=SC2016 # the inner shell expands it
    run -1 --separate-stderr bash -c 'set -o pipefail; (ulimit -f "$0"; exec "$@") 2> >(cat >&2) | cat' "$blocks" \
        flopmark run linpack --size 10,20,30,40 --repeat 1 --json
    holds '.results | length == 8'
    contains "$stderr" "lacks the latest results"
    holds '.complete == false and (.results | length | . > 0 and . < 8)' results/*.json
    [ "$(find results -type f | wc -l)" = 1 ]
}

@test "a folder that cannot be written is refused before anything runs" {
    mkdir -m 555 locked
    local as_user=()
    [ "$(id -u)" != 0 ] || as_user=(setpriv --bounding-set=-dac_override)
    "${as_user[@]}" test ! -w locked || skip "root can write anywhere"
    FLOPMARK_FAKE=fault=hang,at=factor_panel run -2 --separate-stderr "${as_user[@]}" flopmark run "${SMALL[@]}" --out locked
    contains "$stderr" locked
}

@test "a cgroup's memory limit bounds the size" {
    system_file /proc/meminfo 'MemTotal: 67108864 kB' 'MemAvailable: 67108864 kB'
    system_file /proc/self/cgroup 0::/job
    system_file /sys/fs/cgroup/job/memory.max 1073741824
    run -2 --separate-stderr flopmark run linpack --device cpu --size 12000
    [[ $stderr =~ fits\ is\ --size\ ([0-9]+) ]]
    ((BASH_REMATCH[1] > 8000 && BASH_REMATCH[1] < 11585))
}

@test "ulimit -v bounds the size" {
    capped() { (ulimit -v 2000000 && exec flopmark "$@"); }
    capped --version || skip "a sanitizer needs more address space"
    run -2 --separate-stderr capped run linpack --device cpu --threads 1 --size 17000
    contains "$stderr" "largest that fits"
    run -0 capped run linpack --device cpu --threads 1 --size 200 --repeat 1
}

@test "too little address space for the BLAS is refused at once, every time" {
    (ulimit -v 2000000 && exec flopmark --version) || skip "a sanitizer needs more address space"
    for _ in 1 2 3 4; do
        run -2 --separate-stderr bash -c 'ulimit -v 350000 && exec timeout 60 flopmark run linpack --device cpu --size 500'
        contains "$stderr" "ulimit -v"
    done
}

@test "a locale with a decimal comma changes nothing" {
    localedef -i de_DE -f ISO-8859-1 "$PWD/de_DE" || skip "needs the sources of the locales"
    in_german() { env LOCPATH="$PWD" LC_ALL=de_DE "$@"; }
    [ "$(in_german locale decimal_point)" = , ]
    run -0 --separate-stderr in_german flopmark run linpack --size 64 --time 0.5s --watts 99.5
    [[ $output =~ [0-9]\.[0-9]+%  && ! $output =~ [0-9],[0-9] ]]
    holds '.results[0].power.watts == 99.5' results/*.json
}

@test "a meter command that hangs does not outlive a flopmark that is killed" {
    start run fma --meter 'echo $$ >meter.pid; sleep 600; echo 400'
    eventually test -s meter.pid
    kill -KILL "$pid"
    finish
    eventually command_is_over "$(cat meter.pid)"
}
