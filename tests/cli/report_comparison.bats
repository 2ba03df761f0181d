#!/usr/bin/env bats
# bats file_tags=slow
# The page of several machines. compare.bats tests the figures behind it.
load common

# invent FILE [FILTER]
invent() {
    jq -n -f "$DATA/report/run.jq" | jq "${2:-.}" >"$1"
}

# The words on the page, without its markup and pictures.
words() {
    sed '/<style>/,/<\/style>/d; s/<[^>]*>/ /g; s/  */ /g' out/index.html
}

# The page and its plots' data, for tests that look at no picture.
undrawn() {
    PATH=$BUILD_DIR/bin run -0 flopmark report "$@" --out out
}

# bars PLOT: the label and the length of each bar.
bars() {
    awk -F '\t' '!/^#/ { printf "%s %.3g\n", $8, $2 }' "out/$1.dat" | xargs
}

@test "the page opens with who leads in what, and an H100 and an H200 differ" {
    printf 'name,price\nH100,25000\nH200,32000\n' >prices.csv
    run -0 --separate-stderr flopmark report H100 H200 --prices prices.csv --out out
    [ -z "$stderr" ]
    contains "$(words | grep -m1 LINPACK)" "in FP64 LINPACK: 5"
    contains "$(words | grep 'H200 SXM leads in [a-zA-Z]' | tail -1)" "memory size 140 GiB, 1.75 × that of H100 SXM"
    contains "$(words | grep 'H100 SXM leads in [a-zA-Z]' | tail -1)" "lowest price 25000 (given), 21.9% less than H200 SXM"
    contains "$(words | grep '^ memory bandwidth')" "reference run"
    [ "$(bars memory-size)" = "H100 SXM 80 H200 SXM 140" ]
    [ "$(bars price)" = "H100 SXM 2.5e+04 H200 SXM 3.2e+04" ]
    for plot in rpeak-rmax precisions memory-size memory-bandwidth power rate-per-watt price rate-per-price; do
        [ -s "out/$plot.gp" ]
        grep -q 'H200 SXM' "out/$plot.svg"
    done
}

@test "the page has the figures of compare, in the precision that was asked for" {
    run -0 flopmark compare "RTX 4090" "RTX 3090" --precision fp32 --json
    expected=$(jq -r '.rows[] | "\(.title)\t\(.figures.per_price.rated)"' <<<"$output" |
        awk -F '\t' '{ printf "%s %.3g\n", $1, $2 }' | xargs)
    undrawn "RTX 4090" "RTX 3090" --precision fp32
    [ "$(bars rate-per-price)" = "$expected" ]
    contains "$(words | grep -m1 leads)" "GeForce RTX 4090 leads in FP32 peak: 82.6 TFLOP/s (rated), 2.32 × that of GeForce RTX 3090"
    contains "$(words)" "Launch prices are in US dollars"
}

@test "runs, logs, lists, projections and machines mix, each drawn in its own way" {
    mkdir results
    invent results/run.json '.results |= .[:3]'
    invent plan.json '.origin = "projected" | .label = "plan" | .results |= [.[0] + {range: {low: 3e13, high: 45e12}}]'
    printf '[machine]\nname = Paper\n[cpu]\ncores = 4\nclock = 2 GHz\nops_per_cycle = 16\n' >paper.ini
    flopmark report results plan.json paper.ini "$DATA"/import/{hpl.log,list.csv} --out out
    [ "$(cut -f2,4,7,8 out/rpeak-rmax.dat | sed -n '2p; 4p; 6,$p' | xargs)" = \
        "4e+13 NaN 0 Example GPU (node1) 4e+13 3e+13 2 plan 6.0002e+11 NaN 1 hpl.log" ]
    projected=$(flopmark plan paper.ini | grep -oP 'Projected Rmax +\K\S+ \S+')
    [[ $(grep Paper out/rpeak-rmax.dat | cut -f7,10) == 2$'\t"'$projected*projected* ]]
    grep -q 'Median of 3 homogeneous: 80.0%' out/efficiency.svg
    grep -q 'Median of 2 heterogeneous: 77.5%' out/efficiency.svg
    contains "$(words)" "Example GPU (node1) and plan are level in FP64 LINPACK: 40.0 TFLOP/s (measured)"
    contains "$(words)" "The axis is logarithmic"
    contains "$(words | grep '^ Alder')" "4.50 PFLOP/s imported"
}

@test "a result has its rank in a list, and a large named mark in the plots" {
    invent run.json '.results |= .[:1]'
    (echo 'Rank,Name,Rmax [TFlop/s],Rpeak [TFlop/s],Accelerator' &&
        seq 40 | awk '{ print $1 ",S" $1 "," 51.5 - $1 ",100,None" }') >list.csv
    flopmark report list.csv run.json --out out
    contains "$(words | grep -m1 rank)" "Example GPU (node1) would rank 12 by Rmax in list.csv"
    grep -q 'Example GPU (node1): rank 12' out/rank.svg
    grep -q $'^11.5\t4e+13' out/rank.dat
    grep -q 'pointsize 2$' out/rank.gp
    grep -q 'pointsize 2$' out/efficiency.gp
    [ "$(grep -c '>Example GPU (node1)<' out/efficiency.svg)" = 2 ] # in the key, and above its line
}

@test "like hardware is named by what differs" {
    for watts in 300 400; do
        invent "$watts.json" "del(.label) | .results |= .[:1] | .devices[1].power_limit_watts = $watts"
    done
    undrawn 300.json 400.json --view comparison
    [ "$(bars rpeak-rmax)" = "300 W cap 4e+13 400 W cap 4e+13" ]
    contains "$(words)" "Example GPU (300 W cap) and Example GPU (400 W cap) are level"
}

@test "runs at several power limits get their best setting, beside another machine" {
    for limit in 3 4 5; do
        invent "$limit.json" ".started = \"2026-01-31T09:0$limit:00Z\" | .devices[1].power_limit_watts = ${limit}00 |
            .results |= [.[0] * {value: [3e13, 44e12, 45e12][$limit - 3], power: {watts: ${limit}00}} |
                         .power.per_watt = .value / .power.watts]"
    done
    undrawn 3.json 4.json 5.json T4 --view comparison
    contains "$(words)" "does most for a watt at a power limit of 400 W: 110 GFLOPS/W"
}

@test "of many machines the best are drawn, and the table has them all" {
    invent run.json '.results |= .[:1]'
    jq '[range(70) as $i | .label = "n\($i)" | .host.name = .label | .results[0].power.per_watt += $i * 1e9]' \
        run.json >many.json
    undrawn many.json --view comparison
    [ "$(grep -c '^<tr><th scope=row>' out/index.html)" = 70 ]
    [[ $(bars rate-per-watt) == "n69 1.49e+11 n68 "*" n58 1.38e+11" ]]
    contains "$(words)" "The plot has the best 12 of 70, and the table has them all."
    contains "$(words)" "All 70 are level in FP64 LINPACK"
}

@test "failures, verdicts and warnings follow the answer" {
    invent good.json '.results |= .[:3]'
    invent bad.json '.label = "node2" | .results |= [.[0] + {status: "failed", reason: "the residual is 99"}]'
    undrawn good.json bad.json --view comparison
    contains "$(words)" "Results failed , and got no rate, on Example GPU (node2)."
    contains "$(words)" "the residual is 99"
    contains "$(words)" "another process was running"
    [ "$(grep -o '<[a-z2]* id=[a-z]*>' out/index.html | head -4 | xargs)" = \
        "<section id=answer> <h2 id=summary> <h2 id=verdicts> <h2 id=warnings>" ]
    [[ $(grep node2 out/rpeak-rmax.dat) != *4e+13* ]]
}

@test "prices ask for a comparison, even of one machine, and wrong terms write nothing" {
    printf 'name,price\nT4,700\n' >prices.csv
    undrawn T4 --prices prices.csv
    contains "$(words)" "price 700 given"
    contains "$(words)" "There is nothing to compare it with"
    undrawn T4 --prices prices.csv --view machine
    contains "$output" "only --view comparison uses"
    run -2 flopmark report T4 K --precision fp12 --out none
    contains "$output" "--precision: "
    run -2 flopmark report T4 K --prices missing.csv --out none
    [ ! -e none ]
}

@test "the names of a list and of its systems stay text" {
    invent run.json '.label = "<i>me</i>" | .results |= .[:1]'
    # shellcheck disable=SC2016 # the shell must leave it alone too
    list='`touch made`<u>.csv'
    printf 'Rank,Name,Rmax [TFlop/s]\n1,<script>a,50\n2,<u>b,30\n' >"$list"
    flopmark report run.json "$list" --out out
    contains "$(cat out/index.html)" "between &lt;script&gt;a"
    run ! grep -e '<script' -e '<u>' -e '<i>me' out/index.html out/*.svg
    run ! grep touch out/*.gp
}

@test "the answer says who lacks the precision that was asked for" {
    undrawn "RTX 3090" V100 --precision fp8
    contains "$(words | grep -m1 -e FP8 -e leads)" "None of these has a known FP8 peak."
    undrawn "RTX 4090" V100 --precision fp8
    contains "$(words | grep -m1 -e FP8 -e leads)" "Only GeForce RTX 4090 has a known FP8 peak."
    run -0 flopmark compare "RTX 3090" V100 --precision fp8
    contains "$output" "None of these has a known FP8 peak."
    run -0 flopmark compare "RTX 3090" V100 --precision fp16
    [[ $output != *"has a known"* ]]
}

@test "a page without a list has no table of listed systems" {
    undrawn T4 V100
    [[ $(words) != *"listed systems"* ]]
}

@test "the peak that stands in for a failed GEMM says so" {
    runs=$ROOT/results/reference
    jq '(.results[] | select(.benchmark == "gemm" and .precision == "fp16")) += {status: "failed", value: null}' \
        "$runs/h100-suite.json" >failed.json
    undrawn failed.json "$runs/h200-suite.json" --precision fp16
    contains "$(words | grep '^ FP16 GEMM')" "1.07 PFLOP/s rated, FAILED when run 643 TFLOP/s measured"
    contains "$(words | grep '^ FP16 peak per watt')" "rated, board, FAILED when run"
    [[ $(words | grep '^ BF16 GEMM') != *FAILED* ]]
    grep -q 'FAILED when run' out/precisions.dat
    run -0 flopmark compare failed.json failed.json --precision fp16
    contains "$output" "for NVIDIA H100 80GB HBM3 (no. 1) (rated, FAILED when run)"
}

@test "the precision that was asked for has the first plot, with every machine" {
    undrawn T4 L40S H100 B200 MI300X "RTX 3090" "RTX 4090" --precision fp16
    [ "$(grep -o -m1 '[a-z-]*\.svg' out/index.html | head -1)" = rate.svg ]
    [[ $(bars rate) == "T4 6.5"*" B200 2.25e+15 "*" GeForce RTX 4090 1.65e+14" ]]
    grep -q 'GFLOPS/price' out/rate-per-price.gp
    undrawn T4 L40S
    [ ! -e out/rate.dat ]
}

@test "of many runs, the title counts the records, and those without a figure are not called worse" {
    undrawn "$ROOT"/results/reference/*.json --view comparison
    records=("$ROOT"/results/reference/*.json)
    contains "$(words)" "devices compared, from ${#records[@]} records"
    contains "$(words)" "with more than a rating, and the table has them all."
    grep -q 'TF32: the [0-9]* of [0-9]* with more than a rating' out/precisions.dat
    grep -q '<details class=candidates><summary>Notes' out/index.html
}

@test "a measured rate per price shows its peak, to set against a machine that has only that" {
    printf 'name,price\nH100,25000\nB200,45000\n' >prices.csv
    undrawn H100 B200 --precision fp16 --prices prices.csv
    [[ $(words | grep '^ FP16 GEMM per price') == *"reference run "[0-9]*"% of 39.6 G 50.0 GFLOPS/price rated"* ]]
    grep -q 'H100 SXM.*% · reference run' out/rate-per-price.dat
}
