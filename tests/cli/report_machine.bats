#!/usr/bin/env bats
# bats file_tags=slow
# The page of one machine.
load common

RUNS=$ROOT/results/reference

# page RUN...: writes it, without the time that gnuplot would take, and leaves its words in $page.
page() {
    PATH=$BUILD_DIR/bin flopmark report --view machine --out out "$@" >/dev/null 2>&1
    page=$(sed -n '/<main>/,$p' out/index.html | sed 's/<[^>]*>/ /g' | tr '\n' ' ' | sed 's/  */ /g; s/^ //')
}

# edited FILE FILTER: the shipped H100's run, as if from another card and day.
edited() {
    jq '.started = "2027-01-01T00:00:00Z" | .devices[0].uuid = "GPU-other" | .results |= map(select(.device == "cuda:0" and
        (.curve_only | not) and .variant != "emulated" and
        (.benchmark | IN("linpack", "gemm", "cache")) and .precision == "fp64")) | '"$2" "$RUNS/h100-suite.json" >"$1"
}

# neighbours: "name: basis" for each.
neighbours() {
    grep -v '^#' out/neighbours.dat | cut -f8,9 | sed 's/"\t"/: /; s/"//g'
}

# curve FILE NUMBER: its points, as "x y" on one line.
curve() {
    awk -v RS='\n\n\n' -v number="$2" 'NR == number' "out/$1.dat" | grep '^[0-9]' | xargs
}

@test "the page opens with the sum and the way down to Rmax, after nothing but a failure" {
    edited run.json '.results |= [.[0] | .value = .peak * 0.75 | .losses = [{cause: "clock", fraction: 0.25}]]'
    page run.json
    [[ $page == "NVIDIA H100 80GB HBM3 cuda:0 1.98 GHz × 256 × 132 = 66.9 TFLOP/s clock ops per cycle FP64, tensor unit "* ]]
    contains "$page" "Rpeak 66.9 TFLOP/s 100.0% Clock below nominal −16.7 TFLOP/s −25.0% Rmax 50.2 TFLOP/s 75.0%"
    edited run.json '.results |= [.[0], .[range(7) | 1]] | .results[0] += {status: "failed", reason: "the residual is 99"}'
    page run.json
    [[ $page == "1 of 8 results failed , and got no rate. NVIDIA H100 80GB HBM3 cuda:0 1.98 GHz"* ]]
}

@test "the rest is named with GEMM where that has no loss of its own" {
    local rest='.results |= [.[0] | .value = .peak * 0.75 | .losses = [{cause: "rest", fraction: 0.25}]]'
    edited run.json "$rest"
    page run.json
    contains "$page" "100.0% GEMM, panel, swaps, solve −16.7 TFLOP/s −25.0% Rmax"
    edited run.json "$rest"' | .results[0].losses = [{cause: "gemm", fraction: 0.1}, {cause: "rest", fraction: 0.15}]'
    page run.json
    contains "$page" "GEMM below the peak −6.69 TFLOP/s −10.0% Panel, swaps and solve −10.0 TFLOP/s −15.0% Rmax"
}

@test "what is unknown is called so, and so is a gap that no loss explains" {
    edited run.json '.devices[0] |= (.peak_hint = "give --machine" | .peaks[] += {ops_per_cycle: null, flops: null}) |
        .results[].peak = null'
    page run.json
    contains "$page" "1.98 GHz × unknown × 132 = unknown"
    contains "$page" "give --machine"
    page "$DATA/import/hpl.log"
    contains "$page" "unknown × unknown × unknown = unknown"
    page titan
    contains "$page" "2.20 GHz × 4 × 16 × 18688 = 2.63 PFLOP/s"
    contains "$page" "732 MHz × 128 × 14 × 18688 = 24.5 PFLOP/s"
    contains "$page" "Cause not measured −9.52 PFLOP/s −35.1% Rmax, as reported 17.6 PFLOP/s"
}

@test "a run's own peak is told if the factors do not give it" {
    edited run.json '.results[].peak = 60e12'
    page run.json
    contains "$page" "The Rpeak of this run is 60.0 TFLOP/s"
}

@test "like GPUs open with their joined solve, even a slow one, and then share a card" {
    # shellcheck disable=SC2016 # jq's variable
    edited run.json '.devices |= [range(4) as $i | .[0] | .id = "cuda:\($i)"] | .results |= [.[0] |
        (range(4) as $i | .device = "cuda:\($i)" | .value = 50e12 - $i * 1e12),
        (.device = "cuda:0+cuda:1+cuda:2+cuda:3" | .peak *= 4 | .value = 40e12)]'
    page run.json
    [[ $page == "4 × NVIDIA H100 "*"1.98 GHz × 256 × 132 × 4 = 268 TFLOP/s"*"The fastest of 4 like devices"* ]]
    contains "$page" "The slowest, cuda:3, delivers 47.0 TFLOP/s"
    [ "$(grep -c 'class="card' out/index.html)" = 2 ]
}

@test "the parts of one card have that card's peak once" {
    jq '.results |= .[:1]' "$RUNS/h100-linpack-2x2.json" >run.json
    page run.json
    contains "$page" "1.98 GHz × 256 × 132 = 66.9 TFLOP/s"
}

@test "emulated FP64 stands out on the first card only if it beats native, and is never Rmax" {
    emulated='.results |= [.[0] | .value = 50e12 | ., . + {variant: "emulated", counts_as_rmax: false,
        peak: null, peak_observed: null, value: VALUE}]'
    edited run.json "${emulated/VALUE/200e12}"
    page run.json
    contains "$page" "delivers 50.0 TFLOP/s"
    contains "$page" "With emulated FP64 it reaches 200 TFLOP/s , 4.00 × its Rmax."
    [ "$(grep 'this one · measured' out/neighbours.dat | cut -f2)" = 5e+13 ]
    edited run.json "${emulated/VALUE/20e12}"
    page run.json
    contains "$page" "Emulated FP64 20.0 TFLOP/s"
    [[ $page != *"With emulated"* ]]
    edited run.json "${emulated/VALUE/50.2e12}"
    page run.json
    [[ $page == *"Emulated FP64 50.2 TFLOP/s"* && $page != *"With emulated"* ]]
}

@test "a machine is among the nearest known ones, each labelled, and is there once" {
    page "$RUNS/h100-suite.json"
    [ "$(neighbours | wc -l)" = 7 ]
    [ "$(neighbours | grep -E 'H100 (80GB|SXM)')" = "NVIDIA H100 80GB HBM3: this one · measured" ]
    [ "$(neighbours | grep -E '^(NVIDIA H200|H200 SXM)')" = "NVIDIA H200: measured in a shipped run" ]
    neighbours | grep -q ': projected'
    grep -v '^#' out/neighbours.dat | cut -f2 | sort -c -g -r
    edited run.json '.results |= [.[0] | .value = 1e12]'
    page run.json
    [ "$(neighbours | head -1)" = "NVIDIA H100 80GB HBM3: its model · measured in a shipped run" ]
    [ "$(grep -v '^#' out/neighbours.dat | awk '$2 > 0.5e12 && $2 < 2e12' | wc -l)" = 7 ]
    edited run.json '.devices[0] += {name: "NVIDIA GeForce RTX 4090", memory_bytes: 25.4e9} | .results |= [.[0] | .value = 1.03e12]'
    page run.json
    [ "$(neighbours | grep -c 'RTX 4090:')" = 1 ]
}

@test "a cloud's CPU is not taken for another of the same name" {
    jq '.started = "2027-01-01T00:00:00Z" | .results |= map(select(.counts_as_rmax))' "$RUNS/epyc-suite.json" >same.json
    page same.json
    neighbours | grep -q 'AMD EPYC, 2 Zen 5 cores: its model'
    jq '.devices[0].architecture = "Zen 3"' same.json >other.json
    page other.json
    neighbours | grep -q 'AMD EPYC, 2 Zen 5 cores: measured'
}

@test "a machine on paper is placed by its shipped run, its published Rmax or its projection" {
    page "H100 SXM"
    [ "$(neighbours | grep -E 'H100 (80GB|SXM)')" = "H100 SXM: this one · measured in a shipped run" ]
    page titan
    [ "$(neighbours | grep Titan)" = "Titan: this one · published" ]
    page "RTX 4090"
    [ "$(neighbours | grep 'RTX 4090:')" = "GeForce RTX 4090: this one · projected" ]
}

@test "the plot of one size is folded away, and runs of one host make a curve under the GEMM and the peak" {
    edited a.json '.results |= map(if .benchmark == "gemm" then .value = 56e12 else . end)'
    page a.json
    grep -A1 '<details><summary>.*: too few points' out/index.html | grep -q '<figure id="rate-by-size"'
    [[ -s out/rate-by-size.dat && ! -e out/gemm-by-size.dat ]]
    edited b.json '.started = "2027-01-03T00:00:00Z" | .results |= [.[0] | .parameters.size = 8192 | .value = 20e12]'
    page a.json b.json
    [ "$(grep -c 'class="card' out/index.html)" = 1 ]
    contains "$page" "the best among 2 runs"
    grep -q '2027-01-01 to 2027-01-03' out/index.html
    [[ $(curve rate-by-size 1) == "8192 2e+13 65536 "* ]]
    grep -q '"Rpeak, 66.9 TFLOP/s"' out/rate-by-size.dat
    grep -q '"FP64 GEMM, 56.0 TFLOP/s"' out/rate-by-size.dat
    [[ $page != *"no ceiling"* ]]
    edited c.json '.results |= [.[0] | .value = 60e12 | .ledger.gemm_flops = 61e12]'
    page a.json b.json c.json
    [ "$(grep GEMM out/rate-by-size.dat)" = '"FP64 GEMM beside the solve, 61.0 TFLOP/s"' ]
    edited c.json '.results |= [.[0] | .value = 60e12]'
    page a.json b.json c.json
    contains "$page" "no ceiling"
    run ! grep GEMM out/rate-by-size.dat
}

@test "other hosts, and other hardware under one name, each get their sum" {
    edited a.json '.results |= .[:1]'
    edited b.json '.results |= .[:1] | .host.name = "other"'
    edited c.json '.results |= .[:1] | .devices[0].name = "Another card"'
    page a.json b.json c.json
    [ "$(grep -o '× 256 × 132' <<<"$page" | wc -l)" = 3 ]
    grep -q '<h1>3 machines' out/index.html
}

@test "three points are drawn as steps at the caches' sizes" {
    edited run.json '.results |= [.[] | select(.benchmark == "cache") | .value = 9 |
        (select(.parameters.level == "L1") | .parameters += {bytes: 1024, level_bytes: 4096}),
        (select(.parameters.level == "L2") | .parameters += {bytes: 16384, level_bytes: 65536} | .value = 5),
        (select(.parameters.level == "memory") | .parameters.bytes = (1e6, 4e6) | .value = 2)] | .results |= unique_by(.parameters.bytes)'
    flopmark report run.json --out out
    [ "$(curve cache 2)" = "1024 9 4096 9 4096 5 65536 5 65536 2 2000000 2 2000000 2 4000000 2" ]
    grep -q 'L2, 64.0 KiB' out/cache.svg
}

@test "the default run's brief results fill the curves, and no table" {
    edited run.json '.results |= [.[0] | ., . + {curve_only: true, counts_as_rmax: false, value: 60e12, parameters: {size: 4096}}]'
    page run.json
    [[ $(curve rate-by-size 1) == "4096 6e+13 65536 "* ]]
    contains "$page" "1 result Host"
    [[ $page != *"60.0 TFLOP/s"* ]]
}

@test "a record's words stay text on the cards and in the marks" {
    # shellcheck disable=SC2016 # jq's variable, and backticks that nothing may run
    edited run.json '"<script>`touch made`" as $text | .host.name = $text |
        .devices[0] |= (.name = $text | .peaks[] += {unit: $text, clock_source: $text}) |
        .results[0].losses[0] += {cause: "new", text: $text} | (.results[] | select(.benchmark == "cache")).parameters.level = $text'
    flopmark report run.json --out out
    grep -q '<th>&lt;script&gt;.touch made.</th>' out/index.html
    grep -q '&lt;script>.touch made., 256 KiB' out/cache.svg
    run ! grep -e '<script' out/index.html out/*.svg
    run ! grep touch out/*.gp
    [ ! -e out/made ]
}

@test "a model with a reference run is not said to have had no run" {
    page H100
    contains "$page" "reference run on one card of this model delivered 52.5 TFLOP/s in FP64 LINPACK"
    [[ $page != *"nothing was run"* ]]
    page T4
    contains "$page" "nothing was run on it"
}
