#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, and gives each test a shell of its own
# bats file_tags=slow
load common
load hosts
load running

@test "every device is loaded at once, and counts its verified rounds" {
    FLOPMARK_FAKE=2 run -0 --separate-stderr flopmark stress --device cpu,fake --size 64 --duration 1s --json
    holds '[.results[] | .device + " " + .status] == ["cpu passed", "fake:0 passed", "fake:1 passed"]'
    holds 'all(.results[]; .check.rounds > 1 and .check.wrong == [] and .value > 0 and .seconds > 0.5)'
    holds 'all(.results[].telemetry[0]; (.rate | length) == (.seconds | length) and .rate[0] > 0)'
}

# Rounds 1 and 2 come before there is a checksum to compare with.
@test "one flipped bit is caught in any round, with its device and time" {
    for round in 1 2 7; do
        FLOPMARK_FAKE="count=1;fault=flip,at=multiply,after=$((round - 1)),times=1" \
            run -1 --separate-stderr flopmark stress --size 16 --duration 0.5s --json
        holds '.results[0].status == "passed"'
        holds ".results[1] | .status == \"failed\" and .value == null and [.check.wrong[].round] == [$round]"
        holds '.results[1].check.wrong[0] | .device == "fake:1" and .seconds >= 0 and (.time | fromdate) > 0'
        contains "$stderr" "WRONG RESULT in round $round"
    done
}

@test "the test hook flips one bit on a real device" {
    FLOPMARK_TEST_FLIP_ROUND=5 run -1 --separate-stderr flopmark stress --device cpu --size 64 --duration 1s
    contains "$output" "cpu: 1 of "
    contains "$output" "cpu: round 5, after"
}

@test "a device that is always wrong in the same way never passes" {
    FLOPMARK_FAKE=fault=wrong,at=multiply run -1 --separate-stderr flopmark stress --size 16 --duration 0.3s --json
    holds '.results[0].check | .rounds > 0 and .wrong_rounds == .rounds and (.wrong | length) <= 1000'
}

@test "a pass needs a verified round" {
    FLOPMARK_FAKE=delay=1,at=multiply run -0 --separate-stderr flopmark stress --size 16 --duration 0.1s --json
    holds '.results[0] | .check.rounds == 1 and .seconds >= 1'
    FLOPMARK_FAKE=fault=memory run -1 --separate-stderr flopmark stress --size 16 --duration 0.1s --json
    holds '.results[0] | .status == "failed" and .check.rounds == 0'
    FLOPMARK_FAKE=fault=open run -2 flopmark stress --duration 0.1s
}

@test "a GPU that is there and cannot be loaded fails the burn-in, beside a CPU that passes" {
    export FLOPMARK_BACKENDS=cpu,fake
    FLOPMARK_FAKE=fault=open run -1 --separate-stderr flopmark stress --size 16 --duration 0.1s --json
    holds '[.results[] | .device + " " + .status] == ["cpu passed", "fake:0 failed"]'
    mkdir -p root/dev
    export FLOPMARK_SYSROOT=$PWD/root FLOPMARK_FAKE=0
    unset CUDA_VISIBLE_DEVICES
    run -0 flopmark stress --size 16 --duration 0.1s
    touch root/dev/nvidia0
    run -1 --separate-stderr flopmark stress --size 16 --duration 0.1s
    contains "$output" "a GPU is there, but cannot be loaded"
    for hiding in '' -1 NoDevFiles; do CUDA_VISIBLE_DEVICES=$hiding run -0 flopmark stress --size 16 --duration 0.1s; done
    for showing in 0,1 GPU-fa4e; do CUDA_VISIBLE_DEVICES=$showing run -1 flopmark stress --size 16 --duration 0.1s; done
}

@test "time in which the run is suspended is reported, and made up for" {
    FLOPMARK_FAKE=delay=0.02,at=multiply start stress --size 16 --duration 3s
    eventually saved '.results[0].check.rounds > 0'
    kill -STOP -- -"$pid"
    sleep 2
    kill -CONT -- -"$pid"
    finish
    [ "$status" = 0 ]
    holds '.results[0].gap_seconds >= 1.9 and .results[0].seconds > 2.9 and
        .results[0].seconds + .results[0].gap_seconds < .seconds and
        any(.results[0].warnings[]; test("suspended"))' results/*.json
}

@test "a device that crashes, hangs or vanishes fails alone" {
    export FLOPMARK_FAKE="count=1;fault=crash,at=multiply,after=3;fault=hang,at=multiply;fault=vanish,at=multiply,after=3"
    run -1 --separate-stderr flopmark stress --size 16 --duration 0.3s --hang-timeout 2s --json
    holds '[.results[].status] == ["passed", "failed", "failed", "failed"]'
}

@test "a card that reaches the stop temperature stops every device" {
    export FLOPMARK_FAKE=2
    fake_nvml 'celsius=60;celsius=86'
    run -1 --separate-stderr flopmark stress --size 16 --duration 20s --stop-temperature 85 --json
    holds '.results[1] | .status == "failed" and (.reason | test("86 C"))'
    holds 'any(.results[0].warnings[]; test("too hot"))'
    run -0 flopmark stress --size 16 --duration 0.2s
}

@test "the record is on disk throughout, and Ctrl-C keeps it" {
    start stress --size 32 --duration 1h
    eventually saved '.results[0].check.rounds > 0 and .complete == false'
    kill -INT -- -"$pid"
    finish
    [ "$status" = 130 ]
    holds '.results[0] | .status == "passed" and any(.warnings[]; test("interrupted"))' results/*.json
}

@test "memory stays flat, even through thousands of wrong rounds" {
    FLOPMARK_FAKE=fault=flip,at=multiply,after=2 ASAN_OPTIONS=quarantine_size_mb=0 start stress --size 16 --duration 1h
    kilobytes() { session_processes "$pid" | xargs -I {} cat /proc/{}/status | awk '/^RssAnon/ { sum += $2 } END { print sum }'; }
    eventually saved '.results[0].check.wrong_rounds > 1000'
    before=$(kilobytes)
    wrong=$(jq '.results[0].check.wrong_rounds' results/*.json)
    eventually saved ".results[0].check.wrong_rounds > $wrong + 10000"
    (($(kilobytes) < before + 2048))
    holds '.results[0].check.wrong | length == 1000' results/*.json
}

@test "bad options and sizes exit 2" {
    for arguments in '--duration never' '--stop-temperature hot' '--size 16,32' '--precision fp64,fp32' '--size 100000'; do
        # shellcheck disable=SC2086 # several words
        run -2 --separate-stderr flopmark stress $arguments
        contains "$stderr" "${arguments%% *}"
    done
    [ ! -e results ]
}

@test "a burn-in that could load no device does not pass" {
    run -2 --separate-stderr env FLOPMARK_BACKENDS=cpu flopmark stress --duration 1s --precision fp8
    contains "$stderr" "no fp8 GEMM"
    holds '.results | all(.status == "skipped" and .precision == "fp8")' results/*.json
}
