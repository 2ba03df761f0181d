#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # bats sets $stderr, and jq has variables of its own
load common
load hosts
load running

HELPERS='def times($x): .value *= $x | .samples |= map(. * $x);
    def on($name; change): (.results[] | select(.benchmark == $name)) |= change;
    def scale($x): .results[] |= times(if .unit == "s" then 1 / $x else $x end);
    def as_cpu: .results |= [.[0] | .device = "cpu" | .conditions = [] | .peak = null | .peak_observed = null];'

# edited NAME FILTER: a changed copy of the stored run, on a card that no shipped reference describes.
edited() {
    jq "$HELPERS .devices[].name += \" sample\" | $2" "$DATA/run-format-1.json" >"$1.json"
}

# verdict BENCHMARK VERDICT [CAUSE...]
verdict() {
    holds "[.verdicts[] | select(.benchmark == \"$1\") | [.verdict, .causes[].cause] | join(\" \")] == [\"${*:2}\"]"
}

# fleet COUNT FILTER: one record per node, whose number is $n, scattered by 2%.
fleet() {
    edited fleet "[range($1) as \$n | .host.name = \"node\\(\$n)\" | scale(0.98 + (\$n * 7 % 11) / 250) | $2]"
}

@test "no reference is not good" {
    edited run .
    run -0 flopmark check run.json --json
    verdict linpack no reference
    verdict fma near peak
    holds '.counts.good == 0 and .findings == [] and (.verdicts | length) == 6'
    holds '.verdicts[1].against[0] | .name == "observed" and .ratio > 0.95'
}

@test "far under the observed peak is bad, and a low clock is not near the peak" {
    edited run 'on("gemm"; times(0.3)) | on("fma"; times(0.5) | .peak_observed /= 2) | on("stream.triad"; times(0.4))'
    run -1 flopmark check run.json --json
    verdict gemm bad unknown
    verdict stream.triad bad unknown
    verdict fma no reference
    edited run 'on("gemm"; times(0.3)) | .devices[0].peaks[].confirmed = false'
    run -0 flopmark check run.json
}

@test "only a CPU's widest instructions must near its peak, and a neighbour seen later explains it" {
    local slow='.results |= [(.[2] | times(0.25)), (.[3] | .shared = [{cause: "load", text: "busy"}])] |
        .results[].device = "cpu" | .results[0].parameters.instructions'
    edited run "$slow = \"sse2\""
    run -0 flopmark check run.json --json
    verdict fma no reference
    edited run "$slow = .devices[1].isa"
    run -1 flopmark check run.json --json
    verdict fma bad busy_host
}

@test "vCPUs that came to share cores raise no alarm" {
    local half='.devices[1].isa as $isa | .results |= [.[2] | times(0.48) | .device = "cpu" | .parameters.instructions = $isa]'
    edited run "$half"
    run -0 flopmark check run.json
    edited run "$half | .host.virtual = false"
    run -1 flopmark check run.json
}

@test "a baseline allows the tolerance, and a time is better when it is lower" {
    edited old .
    edited new 'on("fma"; times(0.9)) | on("stream.triad"; times(0.97)) | on("latency"; times(1.2))'
    run -1 flopmark check new.json --against old.json --json
    verdict fma bad unknown
    verdict latency bad unknown
    verdict stream.triad good
    run -0 flopmark check new.json --against old.json --tolerance 20%
    run -0 flopmark check old.json --against new.json
}

@test "a smaller size may be slower, and is not called good" {
    edited old '.results |= .[:1]'
    edited new '.results |= .[:1] | scale(0.5) | .results[0].parameters.size = 8192'
    run -0 --separate-stderr flopmark check new.json --against old.json --json
    verdict linpack no reference
    contains "$stderr" "the same --size"
    run -0 flopmark check new.json --reference old.json --json
    verdict linpack no reference
}

@test "a reference allows a healthy card's few percent, and does not judge the host" {
    edited ours .
    edited run 'scale(0.92) | .devices[0].memory_bytes -= 4e8 | .devices[0].id = "cuda:3" | .results[].device = "cuda:3"'
    run -0 flopmark check run.json --reference ours.json --json
    verdict gemm good
    verdict link.h2d no reference
    edited run 'on("fma"; times(0.7) | .peak_observed *= 0.7)'
    run -1 flopmark check run.json --reference ours.json --json
    verdict fma bad low_clock
}

@test "the shipped references pass, and a virtual CPU far below its own is only suspect" {
    run -0 flopmark check "$ROOT/results/reference"
    jq "$HELPERS"' .results |= map(select(.benchmark == "stream.triad" and .device == "cpu") | times(0.5))' \
        "$ROOT/results/reference/epyc-suite.json" >guest.json
    run -0 flopmark check guest.json --json
    holds 'any(.verdicts[]; .verdict == "suspect" and .against[0].basis == "reference")'
    run -1 flopmark check guest.json --reference "$ROOT/results/reference"
}

@test "the table of one record counts the results that only --all lists" {
    local record=$ROOT/results/reference/h100-suite.json
    run -0 flopmark check "$record"
    local listed more
    listed=$(grep -cE '^(cuda:0|cpu) ' <<<"$output")
    more=$(sed -n "s/^and \([0-9]*\) more, which 'flopmark check --all' lists$/\1/p" <<<"$output")
    run -0 flopmark check "$record" --all
    [ "$(grep -cE '^(cuda:0|cpu) ' <<<"$output")" = $((listed + more)) ]
    [[ $output != *"check --all"* ]]
}

@test "the references are found beside the program" {
    mkdir -p bin share/flopmark/reference
    cp "$BUILD_DIR/bin/flopmark" bin
    edited share/flopmark/reference/card .
    edited run .
    run -0 bin/flopmark check run.json --json
    verdict linpack good
}

@test "a name alone does not make a CPU the same hardware" {
    edited ours as_cpu
    edited run 'as_cpu | scale(0.5)'
    run -1 flopmark check run.json --reference ours.json
    for other in '.cores = 8' '.stated_clock_hz = 2.6e9' '.architecture = "Skylake"'; do
        edited run "as_cpu | scale(0.5) | .devices[1] |= ($other)"
        run -0 flopmark check run.json --reference ours.json --json
        verdict linpack no reference
    done
}

@test "a shortfall within the noise is too noisy to judge" {
    edited old .
    edited new 'on("gemm"; .value as $v | .samples = [$v * 0.7, $v, $v * 1.3] | .noisy = true | .spread = 0.2 | times(0.9)) |
        on("fma"; times(0.92) | .value as $v | .samples = [$v * 0.88, $v, $v * 1.12])'
    run -0 flopmark check new.json --against old.json --json
    verdict gemm too noisy noisy
    verdict fma too noisy noisy
    jq "$HELPERS"' on("gemm"; times(0.5))' new.json >slow.json
    run -1 flopmark check slow.json --against old.json --json
    verdict gemm bad unknown noisy
}

@test "a power cap counts when it is below the default, and the baseline has another" {
    edited capped '.devices[0].power_limit_watts = 500'
    run -1 flopmark check capped.json --json
    verdict gemm bad power_cap
    verdict fma suspect power_cap
    run -1 flopmark check capped.json
    contains "$output" "node0 cuda:0: capped at 500 W; the default is 700 W"
    contains "$output" "nvidia-smi -i INDEX -pl"
    run -0 flopmark check capped.json --against capped.json
}

@test "a link is trained down only if it is so under load" {
    edited run 'on("fma"; .conditions[0].pcie_generation = 1) | .devices[0].pcie.generation = 1'
    run -0 flopmark check run.json --json
    verdict fma near peak
    for fault in '.pcie_generation = 4' '.pcie_lanes = 8'; do
        edited run "on(\"link.h2d\"; .conditions[0] |= ($fault))"
        run -1 flopmark check run.json --json
        verdict link.h2d bad pcie_link
    done
}

@test "what is only suspect turns bad when the result is slow" {
    edited old .
    for fault in 'ecc_errors .devices[0].ecc_errors.corrected = 3' \
        'other_process .results[].shared = [{cause: "process", text: "one more"}]' \
        'busy_host .results[].shared = [{cause: "steal", text: "some"}]'; do
        edited run "${fault#* } | on(\"fma\"; times(0.8))"
        run -1 flopmark check run.json --against old.json --json
        verdict gemm suspect "${fault%% *}"
        verdict fma bad "${fault%% *}"
    done
}

@test "a run records each fault of a card, and --report prints them without failing" {
    fake_nvml 'watts=300,limit=500,throttle=68,lanes=8,processes=2,celsius=90,uncorrected=1'
    FLOPMARK_FAKE=flops=2e6 run -0 flopmark run linpack --variant native --device fake:0 --size 100 --repeat 2 --report
    contains "$output" "BAD: ECC errors"
    grep -q 'bad: thermal throttling' results/*/index.html
    run -1 flopmark check results --json
    holds '["ecc_errors", "thermal", "power_cap", "pcie_link", "other_process"] - [.findings[].cause] == []'
}

@test "a run records a CPU quota" {
    system_file /proc/self/cgroup 0::/job
    system_file /sys/fs/cgroup/job/cpu.max '50000 100000'
    FLOPMARK_BACKENDS=cpu run -0 flopmark run linpack --variant native --size 64 --repeat 1
    run -1 flopmark check results --json
    holds '.findings[0] | .cause == "cpu_quota" and .cases[0].evidence == "the quota is 0.5 CPUs, and the thread count 1"'
    edited run 'as_cpu | .host.cpu_quota = 16 | .devices[1].allowed_cores = 64'
    run -0 flopmark check run.json --json
    verdict linpack suspect cpu_quota
}

@test "a run records slow BLAS kernels" {
    grep -qw avx2 /proc/cpuinfo || skip "needs a CPU with better kernels than Nehalem's"
    FLOPMARK_BACKENDS=cpu OPENBLAS_CORETYPE=Nehalem run -0 flopmark run linpack --variant native --size 64 --repeat 1
    grep -q 'Nehalem kernels' results/*.json || skip "needs an OpenBLAS that chooses its kernels"
    run flopmark check results --json
    holds '.findings[] | select(.cause == "slow_blas") | .cases[0].evidence | contains("unset OPENBLAS_CORETYPE")'
}

@test "a failed result, a rate above the peak and an unfinished run are named" {
    FLOPMARK_FAKE=fault=wrong run -1 flopmark run linpack --variant native --size 64 --repeat 1
    run -1 flopmark check results --json
    verdict linpack bad failed
    edited run '.complete = false | on("fma"; .above_peak = true)'
    run -1 flopmark check run.json --json
    verdict fma suspect above_peak
    holds '.verdicts[-1] | .verdict == "bad" and .causes[0].cause == "incomplete"'
}

@test "the import of a failed log is bad and has no rate" {
    printf '%s\n' 'T/V                N    NB     P     Q               Time                 Gflops' \
        'WR00L2L2       20000   128     1     2              10.00             5.3339e+02' \
        '||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=   4.10000000e+07 ...... FAILED' >failed.log
    flopmark import failed.log --json >failed.json || true
    for file in failed.log failed.json; do
        run -1 flopmark check "$file" --json
        verdict linpack bad failed_import
        holds '.verdicts[0].value == null'
        run -1 flopmark check "$file"
        [[ $output != *533* ]]
    done
}

@test "logs without a residual check are told how to get one, and only a wrong answer to test the memory" {
    grep -v PASSED "$DATA/import/hpl.log" | tee one.log >two.log
    sed s/PASSED/FAILED/ "$DATA/import/hpl.log" >wrong.log
    run -1 flopmark check one.log two.log
    contains "$output" "no residual check"
    contains "$output" "positive threshold"
    [[ $output != *memory* ]]
    run -1 flopmark check one.log wrong.log --json
    holds '.findings[0].fix | contains("test the memory if its residual is too large")'
}

@test "a log is a baseline at its own N, and one log is no peer of itself" {
    cp "$DATA/import/hpl.log" .
    edited run 'as_cpu | .results[0] |= (.parameters.size = 30000 | times(4e11 / .value))'
    run -1 flopmark check run.json --against hpl.log --json
    holds '.verdicts[0].against[0] | .basis == "baseline" and (.ratio * 100 | round) == 80'
    run -0 flopmark check hpl.log hpl.log hpl.log --json
    holds '.counts["no reference"] == 6'
}

@test "a projection is never judged, nor judged against" {
    edited run .
    edited plan '.origin = "projected" | scale(0.1)'
    run -0 flopmark check plan.json --against run.json --json
    holds '.counts["not measured"] == 6'
    run -2 flopmark check run.json --against plan.json
    contains "$output" "no measured result"
}

@test "among 200 nodes the slow ones are named, in a screenful" {
    fleet 200 'if $n == 17 then scale(0.8) elif $n == 120 then on("stream.triad"; times(0.85))
        elif $n == 5 then scale(1.2) elif $n == 9 then .devices |= .[1:] | .results = [] else . end'
    run -1 flopmark check fleet.json --json
    holds '.bad_hosts == ["node9", "node17", "node120"] and .counts.good == 0 and .counts.typical > 1100'
    holds '[.findings[] | select(.cause == "missing_device") | .cases[].host] == ["node9"]'
    run -1 flopmark check fleet.json
    contains "$output" "Bad hosts: node9,node17,node120"
    [ "${#lines[@]}" -lt 20 ]
}

@test "many slow nodes do not hide each other, and other hardware is no outlier" {
    fleet 10 'if $n < 3 then scale(0.7) elif $n == 9 then scale(0.7) | .devices[0].cores = 114 else . end'
    run -1 flopmark check fleet.json --json
    holds '.bad_hosts == ["node0", "node1", "node2"]'
}

@test "one device's many runs are one peer" {
    fleet 5 '.host.name = "node0"'
    run -0 flopmark check fleet.json --json
    holds '.counts.typical == 0'
}

@test "bad input is refused" {
    edited run .
    edited empty '.results = []'
    run -2 flopmark check
    run -2 flopmark check empty.json
    contains "$output" "no results to check"
    run -2 flopmark check run.json missing.json
    run -2 flopmark check run.json --against missing.json
    run -2 flopmark check run.json --tolerance 5
    contains "$output" "--tolerance"
}

@test "what is no record in a folder is left out with a note, and a broken record is a finding" {
    mkdir results
    edited results/run .
    printf '\xef\xbb\xbf' | cat - results/run.json >results/marked.json
    echo '{"name": "site", "format": "esm"}' >results/package.json
    ln -s gone results/link.json
    mkfifo results/pipe.json
    flopmark check results --json >results/verdicts.json 2>notes
    holds '(.verdicts | length) == 12 and .counts.bad == 0' results/verdicts.json
    [ "$(grep -c 'left out: results/\(package\|link\|pipe\|verdicts\).json is ' notes)" = 4 ]
    head -c 300 results/run.json >results/cut.json
    head -c 20 results/run.json >results/short.json
    edited results/typo '.results[0].value = "fast"'
    run -1 --separate-stderr flopmark check results --json
    holds '.bad_hosts == [] and (.findings | map(.cause)) == ["broken_record"]'
    holds '[.findings[0].cases[].name] == ["results/cut.json", "results/short.json", "results/typo.json"]'
    run -0 flopmark compare results
    contains "$output" "left out: results/cut.json:"
    PATH=$BUILD_DIR/bin run -0 flopmark report
    grep -q 'a record cannot be read' results/report/index.html
    run -2 flopmark check results/package.json
}

@test "a record that contradicts itself is never good" {
    edited old .
    for change in 'times(10)' 'times(10) | .peak_observed = null'; do
        edited run "on(\"linpack\"; $change)"
        run -0 flopmark check run.json --against old.json --json
        verdict linpack suspect above_peak
    done
    run -0 flopmark compare run.json old.json
    contains "$output" "#1 has an Rmax ABOVE THE PEAK"
    for check in '{residual: 1e9, threshold: 1e10}' '{residual: -1}'; do
        edited run "on(\"linpack\"; .check += $check)"
        run -1 flopmark check run.json
    done
    edited run 'on("linpack"; .check.residual = 1e9)'
    run -1 flopmark check run.json --against old.json --json
    verdict linpack bad failed
    run -0 flopmark compare run.json old.json --json
    holds '.rows[0].rmax == null'
}

@test "a rate above the peak is no alarm if the telemetry shows a clock that explains it" {
    local burst='.above_peak = true | .peak_observed = .value / 1.17 | .conditions[0].clock_hz = 1.1e9 |
        .warnings = ["ABOVE THE PEAK"] | .telemetry'
    edited run "on(\"gemm\"; $burst = [{clock_hz: [1.1e9, 1.75e9]}])"
    run -0 flopmark check run.json --json
    holds '.findings == []'
    PATH=$BUILD_DIR/bin run -0 flopmark report run.json --out out
    run ! grep -i 'above the peak' out/index.html
    edited run "on(\"gemm\"; $burst = [{clock_hz: [1.1e9, 1.15e9]}])"
    run -0 flopmark check run.json --json
    verdict gemm suspect above_peak
    PATH=$BUILD_DIR/bin run -0 flopmark report run.json --out out
    grep -q 'a rate above the peak' out/index.html
}

@test "noise is an alarm only where a healthy device is steady" {
    edited run '.results |= [.[1] | .noisy = true | .spread = 0.2 | .benchmark = ("gemm", "offload.gemm")]'
    run -0 flopmark check run.json --json
    holds '[.verdicts[].causes | map(.cause)] == [["noisy"], []]'
    PATH=$BUILD_DIR/bin run -0 flopmark report run.json --out out
    [ "$(grep noisy out/index.html | grep -c offload)" = 0 ]
}

@test "a narrow slot is no fault, and a doubt about the peak is" {
    edited run '.devices[0].pcie.max_lanes = 8 | .results[].conditions[].pcie_lanes = 8'
    run -0 flopmark check run.json --json
    holds '.findings == []'
    edited run '.devices[0].peaks[] += {confirmed: false, doubt: "the FMA loop ran at a third"}'
    run -0 flopmark check run.json --json
    verdict gemm suspect peak_doubt
    verdict latency no reference
}
