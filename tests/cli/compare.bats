# bats file_tags=slow
load common

# record LABEL SAMPLES [FILTER]: writes LABEL.json, a run whose samples are in TFLOP/s.
record() {
    jq -n --arg name "$1" --argjson samples "$2" '($samples | map(. * 1e12) | sort) as $s | $s[$s | length / 2 | floor] as $v |
      {format: 1, origin: "measured", label: $name, software: {driver: "550", blas: "OpenBLAS 0.3.21"},
       devices: [{id: "cuda:0", kind: "gpu", name: "NVIDIA GeForce RTX 4090", power_limit_watts: 450,
                  peaks: [{precision: "fp64", unit: "vector", clock_hz: 2e9, flops: 80e12}]}],
       results: [{benchmark: "linpack", variant: "native", device: "cuda:0", precision: "fp64", arithmetic: "fp64",
                  counts_as_rmax: true, status: "passed", parameters: {size: 8192, block: 512}, value: $v,
                  unit: "flop/s", samples: $s, peak: 80e12, peak_observed: 80e12, efficiency: ($v / 80e12),
                  power: {watts: 400, per_watt: ($v / 400), scope: "board"}}]} | '"${3:-.}" >"./$1.json"
}

verdict_is() {
    run -0 flopmark compare a.json b.json --json
    holds ".runs[0].differences | map(.verdict) == [\"$1\"]"
}

@test "machines are set against the first" {
    run -0 flopmark compare K Titan "RTX 4090" --format json
    holds '.rows | map(.origin) == ["imported", "imported", "projected"] and .[0].ratios.rmax == 1'
    holds '.rows[1] | (.ratios.rmax * 1000 | round) == 1674 and (.efficiency * 1000 | round) == 649'
    holds '.rows[0] | .bytes_per_flop > 0.499 and .bytes_per_flop < 0.501 and (.rmax_per_watt / 1e6 | round) == 830'
    holds '.rows[2] | .rmax == null and .price_source == "launch" and .ratios.rpeak_per_watt == null'
}

@test "the parts of a card, and a card that is joined with itself, count as one card" {
    printf 'name,price\nH100 SXM,30000\n' >prices.csv
    jq '.results[1].device = "cuda:0+cuda:0"' "$ROOT/results/reference/h100-linpack-2x2.json" >split.json
    run -0 flopmark compare split.json "$ROOT/results/reference/h100-linpack-8192-32768.json" --prices prices.csv --json
    holds '.rows | length == 3 and all(.bandwidth == 3352320000000 and .price == 30000) and
        any(.hardware == "NVIDIA H100 80GB HBM3 in 4 parts")'
    holds 'all(.runs[].changes[]; .what != "hardware")'
}

@test "at equal power, 2 Xeons and 3 Xeon Phis have about twice the peak of 8 Xeons" {
    printf '[cpu]\nmodel = E5-2692 v2\ncount = 8\n' >xeons.ini
    printf '[cpu]\nmodel = E5-2692 v2\ncount = 2\n[accelerator]\nmodel = Xeon Phi 31S1P\ncount = 3\n' >phis.ini
    run -0 flopmark compare xeons.ini phis.ini --equal power --json
    holds '.rows[1] | (.watts | round) == 920 and (.ratios.rpeak * 100 | round) == 180 and .origin == "projected"'
    run -2 flopmark compare xeons.ini titan --equal power
    contains "$output" "covers the system"
    run -2 flopmark compare xeons.ini phis.ini --equal price
    contains "$output" "'xeons' has no known price"
    printf 'name,price\nXeon E5-2692 v2,1000\nphis,4000\n' >prices.csv
    run -0 flopmark compare xeons.ini phis.ini --equal price --budget 16000 --prices prices.csv --json
    holds '.rows | map(.scale) == [2, 4]'
}

@test "a difference is called only when it exceeds the noise" {
    record a '[49, 50, 50, 50.5, 51]'
    record b '[44, 45, 45, 45.5, 46]'
    verdict_is slower
    holds '.runs[0].differences[0] | .ratio == 0.9 and .exceeds_noise and .per_watt_ratio == 0.9'
    record b '[54, 55, 56]'
    verdict_is faster
    record b '[48, 49.5, 49.5, 50, 51]'
    verdict_is "within noise"
    record b '[30, 45, 60]'
    verdict_is "too noisy to judge"
    record b '[20, 20]'
    verdict_is "noise unknown"
}

@test "a longer time is slower" {
    record a '[1, 1, 1]' '.results[0] += {benchmark: "latency", unit: "s", counts_as_rmax: false}'
    record b '[2, 2, 2]' '.results[0] += {benchmark: "latency", unit: "s", counts_as_rmax: false}'
    verdict_is slower
}

@test "no verdict crosses sizes, and no ratio crosses meter scopes" {
    record a '[50, 50, 50]'
    record b '[60, 60, 60]' '.results[0].parameters.size = 16384'
    verdict_is "different N"
    holds '.runs[0].differences[0].exceeds_noise == null'
    record b '[60, 60, 60]' '.results[0].power.scope = "node"'
    verdict_is faster
    holds '.runs[0].differences[0].per_watt_ratio == null and .rows[1].ratios.rmax_per_watt == null'
}

@test "a failed or emulated result is never an Rmax" {
    record a '[50, 50, 50]'
    record b '[60]' '.results[0] += {status: "failed", value: null, counts_as_rmax: false}'
    verdict_is failed
    holds '.rows[1].rmax == null'
    record b '[90]' '.results[0] += {variant: "emulated", arithmetic: "int8", counts_as_rmax: false}'
    run -0 flopmark compare a.json b.json --json
    holds '.rows[1].rmax == null and .runs[0].differences == []'
}

@test "what changed between two runs is listed" {
    record a '[50, 50, 50]'
    record b '[40, 40, 40]' '.software = {driver: "560", blas: "MKL"} | .devices[0].power_limit_watts = 300 |
        .results[0] *= {peak_observed: 60e12, parameters: {size: 4096}}'
    run -0 flopmark compare .
    for change in "driver, from 550 to 560" "BLAS, from OpenBLAS 0.3.21 to MKL" "power cap, from 450 W to 300 W" \
        "N, from 8192 to 4096" "clock under load, from 2.000 GHz to 1.500 GHz"; do
        contains "$output" "$change"
    done
}

@test "labels stay text in every format" {
    record a '[50]' '.label = "=SUM(A1), \"天河\" <b>|\u001b[2J"'
    run -0 --separate-stderr flopmark compare a.json T4 --format csv
    contains "${lines[1]}" "\"'=SUM(A1), \"\"天河\"\" <b>| [2J\",cuda:0"
    [ "${#lines[@]}" = 3 ]
    run -0 flopmark compare a.json T4 --format markdown
    contains "$output" '\<b\>\| \[2J'
    run -0 flopmark compare a.json T4
    [[ $output != *$'\e'* ]]
}

@test "wrong usage exits 2" {
    run -2 flopmark compare
    run -2 flopmark compare T4 K --format xml
    run -2 flopmark compare T4 K --equal speed
    run -2 flopmark compare T4 K --budget 5
    run -2 flopmark compare T4 missing.json
    contains "$output" "missing.json"
}

@test "one process's triad is not the machine's bandwidth" {
    run -0 flopmark compare "$DATA"/import/{stream.log,hpcc.txt} --json
    holds '.rows | map(.bandwidth) == [100e9, null]'
}

@test "what a log does not state has not changed, and no change is printed across sizes" {
    record a '[50, 50, 50]'
    run -0 flopmark compare a.json "$DATA/import/hpl.log"
    contains "$output" "N 8192 to N 60000"
    [[ $output != *"to unknown"* && $output != *-98.8%* ]]
}

@test "failures and a machine's warnings are noted under the table" {
    record a '[60]' '.results[0] += {status: "failed", value: null, counts_as_rmax: false}'
    printf '[machine]\nrmax = 5 PFLOP/s\n[gpu]\nmodel = T4\n' >slip.ini
    run -0 flopmark compare a.json slip.ini
    contains "$output" "#1 has 1 failed result"
    contains "$output" "#2: rmax is above Rpeak"
}

@test "a plan is no Rmax, and is marked in the ratios too" {
    flopmark plan K --json >plan.json
    holds '.results[0].counts_as_rmax == false' plan.json
    run -0 flopmark compare K plan.json
    contains "$(grep ' 0\.9[0-9]x' <<<"$output")" projected
}

@test "a run's watts are set against its Rmax, never against the peak that it did not reach" {
    record a '[4]'
    run -0 flopmark compare a.json T4 --json
    holds '.rows[0] | .rmax_per_watt == 10e9 and .rpeak_per_watt == null'
}

@test "a machine on paper shows its model's reference run, or else its projection" {
    printf '[gpu]\nmodel = H100\nprice = 20000\n' >ours.ini
    printf '[gpu]\nmodel = H100\nclock = 1 GHz\n' >slower.ini
    printf '[gpu]\nmodel = H100\ncount = 2\n' >two.ini
    run -0 flopmark compare H100 ours.ini slower.ini two.ini T4 K --json
    holds '.rows | map(.figures.linpack.basis) == ["reference", "reference", "projected", "projected", "projected", "imported"]'
    holds '.rows[:5] | all(.rmax == null)'
    measured=$(jq '[.results[] | select(.counts_as_rmax and .device == "cuda:0").value] | max' "$ROOT/results/reference/h100-suite.json")
    holds ".rows[0].figures | .linpack.value == $measured and .fp16.value < .fp16.rated and .power.scope == \"board\""
    holds ".rows[4].figures | .linpack.value == $(flopmark plan T4 --json | jq '.results[0].value') and
        .linpack.low < .linpack.value and .fp16.value == null and .fp8 == null and .per_watt.basis == \"projected\""
    run -0 flopmark compare H100 T4
    [[ ${lines[1]} =~ reference\ run\ +projected ]]
}

@test "a measured rate beats a lower peak, and a higher peak is set only against peaks" {
    fp32='.devices[0].peaks += [{precision: "fp32", flops: 60e12}] |
        .results += [.results[0] + {benchmark: "gemm", precision: "fp32", counts_as_rmax: false}]'
    record a '[50]' "$fp32"
    run -0 flopmark compare T4 a.json --json
    holds '.leaders.fp32 | .by == "value" and .rows == [1] and .next == 0'
    run -0 flopmark compare a.json "RTX 4090" --json
    holds '.leaders.fp32 | .by == "rated" and .rows == [1] and (.ratio * 100 | round) == 138'
    run -0 flopmark compare a.json H100 H200 --precision fp32
    contains "$output" "memory size: 140 GiB, 1.75 × that of H100 SXM"
}

@test "nobody leads by a hair, within a projection's range, or across meter scopes" {
    record a '[50]'
    record b '[50.3]'
    record c '[60]' '.results[0].power.scope = "node"'
    run -0 flopmark compare a.json b.json c.json --json
    holds '.leaders | .linpack.rows == [2] and .per_watt.rows == [1, 0] and .per_watt.among == 2'
    record a '[0.19]'
    run -0 flopmark compare a.json T4 --json
    holds '.leaders.linpack | .rows == [1, 0] and .next == null'
}

@test "--precision picks the rate that is set against power and price" {
    record a '[1]' '.results += [.results[0] + {benchmark: "gemm", precision: "fp16", counts_as_rmax: false,
        value: 150e12, power: {watts: 300, per_watt: 500e9, scope: "board"}}]'
    printf 'name,price\nRTX 4090,1500\n' >prices.csv
    run -0 flopmark compare a.json T4 --precision fp16 --prices prices.csv --json
    holds '.rows[0] | .rmax_per_watt == 2.5e9 and (.figures | [.power, .per_watt, .per_price] | map(.value)) == [300, 500e9, 100e9]'
    holds '.rows[1].figures | .per_watt.value == null and (.per_watt.rated * 70 / .fp16.rated * 1000 | round) == 1000'
    run -0 --separate-stderr flopmark compare a.json T4 --precision fp16 --prices prices.csv --format csv
    [[ ${lines[0]} == *,figures.per_price.value,figures.per_price.basis,figures.per_price.rated && ${lines[1]} == *,1e+11,measured, ]]
    run -2 flopmark compare T4 K --precision fp12
}

@test "a block-scaled FP8 peak is marked, and a lead says how many it is among" {
    run -0 flopmark compare H100 "RTX 5090" "RTX 4090" "EPYC 9654" --precision fp8 --json
    holds '[.rows[].figures | [to_entries[] | select(.value.block_scaled).key]] == [[], ["fp8", "per_watt", "per_price"], [], []]'
    run -0 flopmark compare H100 "RTX 5090" "RTX 4090" "EPYC 9654" --precision fp8
    contains "$output" "838 TFLOP/s (block-scaled)"
    contains "$output" "1.94 × that of GeForce RTX 5090 (block-scaled); only 3 of the 4 compare"
    contains "$output" $'that of EPYC 9654 (projected)\n'
    contains "$output" "For a measured rate per watt, use 'flopmark run gemm --precision fp8'."
    run -0 flopmark compare H100 "RTX 4090"
    [[ $output != *block-scaled* && $output != *"too brief"* ]]
}

@test "a mixed-precision solve has a measure of its own" {
    mixed='.results[0] += {benchmark: "linpack-mxp", precision: "fp16", counts_as_rmax: false}'
    record a '[400]' "$mixed"
    record b '[500]' "$mixed"
    run -0 flopmark compare a.json b.json --json
    holds '.leaders.linpack_mxp.ratio == 1.25 and .leaders.linpack == null and all(.rows[]; .figures.linpack.value == null)'
    record b '[500]' "$mixed | .results[0].parameters.size = 16384"
    run -0 flopmark compare a.json b.json
    contains "$output" "1.25 × that of NVIDIA GeForce RTX 4090 (a) at another N"
}

@test "two halves of a CPU are not two CPUs with twice the memory" {
    run -0 flopmark compare "$ROOT/results/reference/epyc-linpack-two-devices.json" T4 --json
    holds '.rows[0] | .title == "AMD EPYC as 2 devices" and .figures.memory == null'
    holds '.rows[1].figures.memory.rated > 0'
}

@test "a price that is for no known model and for nothing in the comparison is warned of" {
    record ours '[1]'
    printf 'name,price\nours,900\nH10O,20000\n' >prices.csv
    run -0 flopmark compare ours.json H100 --prices prices.csv
    contains "$output" "prices.csv:3: "
    [[ $output != *prices.csv:2* ]]
}

@test "a card has the launch price of the model with its memory" {
    record a '[1]' '.devices[0] += {name: "NVIDIA GeForce RTX 4060 Ti", memory_bytes: 8.3e9}'
    record b '[1]' '.devices[0] += {name: "NVIDIA GeForce RTX 4060 Ti", memory_bytes: 16.8e9}'
    run -0 flopmark compare a.json b.json --json
    holds '.rows | map(.price) == [399, 499]'
}

@test "things are named by their hardware, and then by what differs" {
    unlabelled='del(.label) | .host.name = "vm" | .devices[0] += {name: "Card(TM)", driver: "550"}'
    record a '[50]' "$unlabelled"' | .started = "2026-01-01T09:00:00Z"'
    record b '[50]' "$unlabelled"' | .started = "2026-01-01T10:00:00Z"'
    record c '[50]' "$unlabelled"' | .devices[0].driver = "560 (CUDA 12.6)"'
    record d '[50]' "$unlabelled"' | .devices += [.devices[0] | .id = "cuda:1"] | .results[0].device = "cuda:0+cuda:1"'
    run -0 flopmark compare a.json b.json c.json d.json --json
    holds '.rows | all(.name == "vm") and map(.title) == ["Card (driver 550, 09:00:00)",
        "Card (driver 550, 10:00:00)", "Card (driver 560)", "2 × Card"]'
    run -0 flopmark compare c.json d.json
    contains "$output" "#2 2 × Card against #1 Card"
    [[ $output != *vm* ]]
}

@test "a rank is given only where the list shows it" {
    printf 'Rank,Name,Rmax [TFlop/s]\n1,A,90\n2,B,70\n3,C,50\n9,D,30\n' >list.csv
    for rate in 95 60 40 15; do record "$rate" "[$rate]"; done
    run -0 flopmark compare 95.json 60.json 40.json 15.json list.csv --json
    holds '.standings | map([.rank, .place]) == [[1, 1], [3, 3], [null, 4], [null, 5]]'
    holds '.leaders.linpack.among == 4'
    run -0 flopmark compare list.csv 15.json
    contains "$output" "is behind all 4 systems of list.csv by Rmax, with 15.0 TFLOP/s (measured). The last, D (TOP500 rank 9, 30.0 TFLOP/s), has 2.00 ×"
    printf 'Rank,Name,Rmax [TFlop/s]\n1,C,50\n2,A,90\n3,B,70\n' >by-other.csv
    record 80 '[80]'
    run -0 flopmark compare 80.json by-other.csv --json
    holds '.standings | map([.rank, .place]) == [[null, 2]]'
}

@test "a tie with a listed system takes its rank" {
    printf 'Rank,Name,Rmax [TFlop/s]\n1,A,90\n2,B,70\n' >list.csv
    for rate in 90 70; do record "$rate" "[$rate]"; done
    run -0 flopmark compare 90.json 70.json list.csv --json
    holds '.standings | map(.rank) == [1, 2]'
    run -0 flopmark compare 90.json list.csv
    contains "$output" "It is level with A (TOP500 rank 1, 90.0 TFLOP/s)."
}

@test "a rank in a Green500 list needs the power of whole nodes" {
    printf 'Rank,TOP500 Rank,Name,Rmax [TFlop/s],Power (kW)\n1,40,A,30,0.1\n2,7,B,90,0.9\n' >green.csv
    record node '[50]' '.results[0].power.scope = "node"'
    run -0 flopmark compare node.json green.csv --json
    holds '.standings | map([.by, .rank, .above.rank]) == [["per_watt", 2, 1], ["linpack", null, 7]]'
    record board '[50]'
    run -0 flopmark compare board.json green.csv --json
    holds '(.standings | map(.by)) == ["linpack"] and any(.notes[]; contains("whole nodes"))'
}

@test "at equal price, a reference run's figures are scaled, and are then projections" {
    printf 'name,price\nH100,20000\nH200,40000\n' >prices.csv
    run -0 flopmark compare H100 H200 --equal price --prices prices.csv --json
    holds '.rows | map(.figures | [.linpack.basis, .price.value, .memory.rated / 1073741824]) ==
        [["reference", 20000, 80], ["projected", 20000, 70]]'
    holds '.leaders.linpack.rows == [0]'
}

@test "a machine file in a pipe is projected as the file is" {
    grep -v ^rmax "$DATA/machine-format-1.ini" >paper.ini
    flopmark compare K paper.ini --json >file.json
    run -0 flopmark compare K <(cat paper.ini) --json
    holds ".rows[1].figures.linpack | .basis == \"projected\" and . == $(jq .rows[1].figures.linpack file.json)"
}

@test "a tie says whose figure it shows, and no leader is slower than the runner-up" {
    record slowest '[51]'
    run -0 flopmark compare slowest.json MI300X GH200 --json
    holds '.leaders.linpack | .rows == [1, 2, 0] and .next == null'
    run -0 flopmark compare H100 MI300X GH200
    contains "$output" "GFLOPS/W for Instinct MI300X (projected, board), 1.63 × that of GH200"
    record a '[56]'
    record b '[54]'
    run -0 flopmark compare a.json b.json GH200 --json
    holds '.leaders.linpack | .rows == [0] and .next == 1'
}

@test "a run that lacks a measure sits it out where two others have it" {
    runs=$ROOT/results/reference
    run -0 flopmark compare "$runs"/{h100-suite,h200-suite,h200-linpack-8gb}.json --precision fp16 --json
    holds '.leaders | [.fp16, .bandwidth] | all(.by == "value" and .among == 2)'
    run -0 flopmark compare "$runs"/{h100-suite,h200-linpack-8gb}.json --json
    holds '.leaders.fp16.by == "rated"'
    run -0 flopmark compare "$runs"/{h100-suite,h200-suite}.json GH200 --json
    holds '.leaders.fp16 | .by == "rated" and .among == 3'
}

@test "the catalogue's notes come with a model, also as a part that is left as it is" {
    printf '[gpu]\nmodel = MI300A\ncount = 4\n[cpu]\nmodel = EPYC 9654\nclock = 3 GHz\n' >node.ini
    run -0 flopmark compare GB200 GH200 node.ini
    contains "$output" "GB200: One GPU. A GB200 superchip has two"
    contains "$output" "with its Grace CPU."
    contains "$output" "Instinct MI300A: The chip's GPU, which shares the memory and the power"
    [[ $output != *"base clock"* && $(grep -c '^GB200: ' <<<"$output") == 1 ]]
    run -0 flopmark choose GH200 H100 --by power
    contains "$output" "with its Grace CPU."
}

@test "a rate per watt or per price says that it is projected" {
    run -0 flopmark compare H100 "RTX 4090"
    contains "$(grep '^FP64 LINPACK per watt' <<<"$output")" "GFLOPS/W (projected)"
    contains "$(grep '^FP64 LINPACK per price' <<<"$output")" "GFLOPS/price (projected)"
}

@test "a log is not said to have the set-up of a run" {
    record a '[50]'
    run -0 flopmark compare a.json "$DATA/import/hpl.log"
    contains "${lines[-1]}" "An imported log states little of its set-up"
    [[ $output != *"no change"* ]]
    run -0 flopmark compare a.json a.json
    contains "${lines[-1]}" "The records show no change in the set-up."
}

@test "a run's peaks beside a data sheet's come with a note on their clocks" {
    run -0 flopmark compare "$ROOT/results/reference/h100-suite.json" H100
    contains "$output" "A run's peaks are at the clock that its driver reports"
    run -0 flopmark compare H200 H100
    [[ $output != *"its driver reports"* ]]
}

@test "three that are level are named, so that two such groups stay apart" {
    record a '[50, 50, 50]'
    record b '[50, 50, 50]'
    record c '[50, 50, 50]' '.results[0].power.watts = 500'
    record d '[40, 40, 40]'
    run -0 flopmark compare a.json b.json c.json d.json
    [[ $output == *"(b) and NVIDIA GeForce RTX 4090 (c) are level in:"$'\n'"  FP64 LINPACK:"* ]]
    [[ $output == *"(b) and NVIDIA GeForce RTX 4090 (d) are level in:"$'\n'"  lowest power:"* ]]
}

@test "a run's rated power is not level with a higher one on paper" {
    run -0 flopmark compare "$ROOT/results/reference/h100-suite.json" MI300X --precision fp16
    contains "$output" "lowest power: 700 W (rated, board), 6.7% less than Instinct MI300X"
}

@test "only the run that was out of core is said to be" {
    record a '[50]' 'del(.label)'
    record b '[40]' 'del(.label) | .results[0].parameters += {block: 1024, streamed_columns: 4096}'
    run -0 flopmark compare a.json b.json
    contains "$output" "#2 NVIDIA GeForce RTX 4090 (out of core) against #1 NVIDIA GeForce RTX 4090"$'\n'
    contains "$output" "  N 8192 to N 8192, out of core  "
    run -0 flopmark compare b.json a.json
    contains "$output" "  N 8192, out of core to N 8192  "
}
