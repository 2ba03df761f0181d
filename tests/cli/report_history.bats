#!/usr/bin/env bats
# bats file_tags=slow
# shellcheck disable=SC2016,SC2154 # jq has variables of its own, and page() sets $page
load common
load fleet
load nights

STEP='if $n > 20 then 0.92 else 1 end'

@test "nightly runs get the history by themselves, which opens with the step that check finds" {
    nights 0 "$STEP" "$NEW_DRIVER"
    page nights.json
    before=$(jq '.[0].results[0].value / 1e11 | round / 10' nights.json)
    contains "$output" "Since 2027-01-21, linpack on NVIDIA H200 sample (cuda:0) has been slower"
    contains "$page" "History report · 2027-01-01 to 2027-01-30"
    [[ $(grep -m 1 'class=answer' out/index.html) == *"against $before"*" TFLOP/s before (−8.0%)"* ]]
    contains "$page" "On that day, this changed: driver, from 580.178.04 (CUDA 13.0) to 590.10."
    contains "$page" "bad: a lasting step down"
    grep -q '>step on 2027-01-21<' out/history-1.svg
    grep -q '>driver 590.10<' out/history-1.svg
    grep -q '>2027-01-1[0-9]<' out/history-1.svg
}

@test "a slow last night is told, and is no step" {
    nights 0.01 'if $n == 30 then 0.8 else 1 end'
    page nights.json
    contains "$page" "No result has taken a lasting step down in these 30 runs."
    contains "$page" "That is no step, unless it lasts for 3 runs or more."
    contains "$page" "Nothing: the records show the same driver"
    run -1 grep -q step out/history-1.dat
}

@test "settings, budgets and failures are marked, but not what changes every night" {
    nights 0.01 1 '.software.flopmark = "0.\($n)" | if $n > 9 then .devices[0].power_limit_watts = 710 else . end |
        if $n > 19 then .options.time = "5m" else . end | if $n == 25 then .complete = false else . end'
    page nights.json
    for mark in 'power cap 710 W' '--time 5m' failed 'cuda:0, until 2027-01-19'; do grep -qF -- "\"$mark\"" out/history-1.dat; done
    run -1 grep -q flopmark out/history-1.dat
    contains "$page" "2027-01-10power cap, from 700 W to 710 W"
    contains "$page" "2027-01-25the run did not finish"
    contains "$page" "Too frequent to list or mark: flopmark, on 29 days."
}

@test "a step that newer runs have superseded is none, as for check" {
    nights 0.01 'if $n > 15 and $n < 29 then 0.9 else 1 end' 'if $n > 28 then .options.time = "5m" else . end'
    flopmark check nights.json
    page nights.json
    contains "$page" "It is too early to tell"
    contains "$page" "superseded after 2027-01-28"
}

@test "two runs, a day's experiments and unlike cards under one name are compared instead" {
    nights 0.01 1
    local day='.[:4] | to_entries | map(.key as $i | .value | .started = "2027-01-01T0\($i):00:00Z"'
    for filter in '.[:2]' "$day"' | .label = "try \($i)")' "$day"' | .options.block = "\($i + 1)")' \
        '.[:4] | map(.devices[0].name = .started)'; do
        plant nights.json "$filter" some.json
        page some.json
        [[ $page != *"History report"* ]]
    done
    contains "$page" "4 machines compared"
    plant nights.json "$day"' | .label = "try \($i)")' some.json
    page some.json
    contains "$page" "4 runs compared"
    page some.json 'H100 SXM'
    contains "$page" "5 runs and machines compared"
    plant nights.json "$day)" some.json
    page some.json
    contains "$page" "History report"
}

@test "nights that differ only in their typed power are a history" {
    nights 0.01 1 '.options.watts = "\(900 + $n)"'
    page nights.json
    contains "$page" "History report"
}

@test "one record, and records without dates, get a page that says so" {
    page "$DATA/run-format-1.json" --view history
    contains "$page" "takes 6 like runs of a host, and there is 1."
    [ -s out/history-1.svg ]
    page "$DATA/import/hpl.log" frontier --view history
    contains "$page" "There is nothing to follow over time"
    contains "$page" "Left out: 2 records with no host or date"
}

@test "of many hosts, those with a step get a curve, and the others a median" {
    nights 0.01 1
    plant nights.json '[range(12) as $host | to_entries[18:][] | .key as $i | .value | .host.name = "gpu\($host)" |
        if $host == 7 and $i > 24 then scale(0.9) else . end]'
    page nights.json --view history
    contains "$page" "Since 2027-01-26, linpack on NVIDIA H200 sample (gpu7 cuda:0)"
    [ "$(grep -c '^"gpu' out/history-1.dat)" -eq 1 ]
    grep -q '"median of 11 devices"' out/history-1.dat
}

@test "users' words stay words" {
    nights 0 "$STEP" '"<i>\"`touch hacked`\u0027" as $words | .host.name = $words | .devices[0].name = $words |
        .results[0].variant = $words | if $n > 20 then .software.driver = $words else . end'
    page nights.json
    contains "$output" "with 1 plot"
    [ ! -e out/hacked ]
    run -1 grep -q '<i>' out/index.html
    run -1 grep -q hacked out/history-1.gp
}

@test "after a new --size, the page leads with that size and lists the change" {
    nights 0 1 '.options.size = "16384" | if $n > 20 then .options.size = "8192" | .results[0].parameters.size = 8192 else . end'
    page nights.json
    [[ $page == *"The newest result of linpack, N 8192 "*"on 2027-01-30."*"2027-01-21--size, from 16384 to 8192"* ]]
}

@test "nights under a power limit that was lowered twice are a history before they are a sweep" {
    nights 0 'if $n > 6 then 0.8 else 1 end' 'select($n < 10) | .devices[0].power_limit_watts = 700 - 100 * (($n - 1) / 3 | floor)'
    page nights.json
    contains "$output" "Since 2027-01-07"
    contains "$page" "The energy sweep"
}

@test "the page opens with whatever check fails on, and an old rate is not called the newest" {
    local fails='.results[0] += {status: "failed", reason: "residual 99 above 16", value: null}'
    nights 0.01 1 'if $n > 25 then '"$fails"' else . end'
    page nights.json
    [[ $output == *"The check fails"*"residual 99 above 16"* ]]
    contains "$(grep -m 1 class=answer out/index.html)" "residual 99 above 16"
    [[ $output != *"No result has"* && $page != *"The newest result of"* ]]
    nights 0.01 1 "$fails"
    page nights.json
    contains "$output" "residual 99 above 16"
    nights 0.01 1 'if $n == 30 then .results[0].conditions[0].thermal_throttled = 0.5 else . end'
    page nights.json
    contains "$output" "The check fails"
    nights 0.01 1 'if $n == 25 then '"$fails"' else . end'
    page nights.json
    contains "$output" "No result has taken a lasting step down"
}

@test "a history that starts again says when, why and at what rate, and counts only its own runs" {
    nights 0 'if $n > 22 then 0.85 else 1 end' '.options.benchmarks = if $n > 22 then ["linpack"] else [] end'
    page nights.json
    contains "$output" "step down in the last 8 like runs"
    [[ $page == *"starts again on 2027-01-23, when this changed: benchmarks, from unset to linpack."*"(−15.0%)"* ]]
}
