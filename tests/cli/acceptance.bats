#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016 # bats sets $stderr, and jq has variables of its own
# bats file_tags=slow
load common
load fleet
load hosts
load running

# found CAUSE HOST...: exactly these hosts are bad for that cause, and no other host is bad.
found() {
    local hosts
    hosts=$(jq -cn '$ARGS.positional' --args "${@:2}")
    holds ".bad_hosts == $hosts and .accepted == false and
        ([.findings[] | select(.verdict == \"bad\" and .cause == \"$1\") | .cases[].host] | unique) == $hosts"
}

LATER='.started = "2027-01-01T00:00:00Z"'
SKIP='.status = "skipped" | .value = null | .parameters = {} | .reason'

@test "a healthy fleet raises no alarm, with the whole suite or with other kinds of host beside it" {
    "$BUILD_DIR/tests/make-fleet" "$ROOT/results/reference/h200-suite.json" whole 3 2 7
    run -0 flopmark check whole
    [[ $output != *BAD* && $output != *suspect* ]]
    contains "$output" "6 x NVIDIA H200"
    make_fleet fleet 4
    make_fleet small 3 1 '.devices[0].name = "Small GPU" | .host.memory_bytes /= 4 | scale(0.8)'
    for n in 1 2 3; do plant small/gpu0$n.json '.host.name += "s"' fleet/small$n.json; done
    plant fleet/gpu01.json '.host.name = "login" | .devices |= .[8:] | .devices[0].name = "Other CPU" | .results = []' fleet/login.json
    run -0 flopmark check fleet --json
    holds '.findings == [] and .accepted'
}

@test "a slow node does not escape by a smaller N, and a healthy one may choose it" {
    make_fleet fleet 6 4 '.results |= .[:1]'
    local smaller='.results[].parameters.size = 12288'
    plant fleet/gpu02.json "$smaller | scale(0.8)"
    run -0 flopmark check fleet --json
    holds '[.verdicts[] | select(.host == "gpu02") | .verdict] | unique == ["no reference"]'
    for n in 3 4; do plant fleet/gpu0$n.json "$smaller | scale(0.5)"; done
    plant fleet/gpu02.json '.results[].parameters.size = 16384 | scale(1.25)'
    run -1 flopmark check fleet --json
    found unknown gpu03 gpu04
    run -1 flopmark check fleet/gpu0[13].json
    contains "$output" "of the peers at N 16384"
    run -1 flopmark check fleet/gpu03.json --against fleet/gpu01.json
    run -1 flopmark check fleet/gpu0[34].json --reference fleet/gpu01.json
}

@test "slow hosts are bad even where they are the majority" {
    make_fleet fleet 8 2 '.results |= .[:1]'
    for n in 1 2 4 6 7; do plant fleet/gpu0$n.json 'scale(0.7)'; done
    run -1 flopmark check fleet --json
    found unknown gpu01 gpu02 gpu04 gpu06 gpu07
}

# sizes_agree "SIZE..." RECORD...: each of the sizes serves as the baseline of all the records' LINPACKs.
sizes_agree() {
    local size
    jq -s '[.[] | . as $run | .results[] | select(.benchmark | startswith("linpack")) | . as $result |
            $run | .results = [$result] | .options = {benchmarks: []}]' "${@:2}" >all.json
    for size in $1; do
        jq "map(select(.results[0].parameters.size == $size))" all.json >baseline.json
        run -0 --separate-stderr flopmark check all.json --against baseline.json --json
        holds '[.verdicts[] | select(.verdict == "bad")] == [] and any(.verdicts[].against[]; .size)'
    done
}

@test "no measured size of a healthy card is slow against another" {
    runs=$ROOT/results/reference
    sizes_agree "16384 32768 65536 81920 129536 131072" \
        "$runs"/h200-{suite,linpack-{8192-32768,8gb,90-percent,mxp-32768,mxp-131072}}.json
    sizes_agree "32768 81920 131072" "$runs"/h100-{suite,linpack-{8192-32768,mxp-32768,mxp-131072}}.json
}

@test "a GPU far behind its one sibling is bad, and its card is named" {
    make_fleet node 1 2
    run -0 flopmark check node --json
    holds '.counts.typical == 0'
    plant node/gpu01.json 'of("cuda:1"; if .benchmark == "linpack" then times(0.25) else . end)'
    run -1 flopmark check node --json
    holds '.findings[0].cases | length == 1 and .[0].device == "cuda:1" and .[0].card.serial == "1650000000101"'
}

@test "a missing GPU is bad against the peers and the baseline, unless the run named its devices" {
    make_fleet fleet 5
    cp fleet/gpu02.json old.json
    plant fleet/gpu02.json 'del(.devices[5], (.results[] | select(.device == "cuda:5")))'
    plant fleet/gpu04.json '.devices |= .[8:] | .results = []'
    run -1 flopmark check fleet --json
    found missing_device gpu02 gpu04
    holds '.findings | length == 1 and .[0].cases[0].evidence == "7 x NVIDIA H200 sample, where most have 8"'
    run -0 flopmark check fleet/gpu02.json
    run -1 flopmark check fleet/gpu02.json --against old.json --json
    found missing_device gpu02
    run -1 flopmark check fleet/gpu02.json --against fleet/gpu01.json
    plant fleet/gpu02.json '.options.device = "cuda:0,cuda:1"' named.json
    run -0 flopmark check named.json --against old.json
    plant fleet/gpu02.json '.unavailable = [{backend: "cuda", device: "cuda:5", reason: "it has fallen off the bus"}]'
    run -1 flopmark check fleet/gpu02.json
    contains "$output" "gpu02 cuda:5: it has fallen off the bus"
}

@test "a GPU that most hosts have lost is bad, but half as many may be a design" {
    make_fleet fleet 5 4
    for host in fleet/gpu0[1-4].json; do plant "$host" 'del(.devices[3], (.results[] | select(.device == "cuda:3")))'; done
    run -1 flopmark check fleet --json
    found missing_device gpu01 gpu02 gpu03 gpu04
    for host in fleet/gpu0[1-4].json; do plant "$host" 'del(.devices[2], (.results[] | select(.device == "cuda:2")))'; done
    run -0 flopmark check fleet
}

@test "a GPU that an earlier run found is missed, unless another model took its place" {
    make_fleet fleet 1 4
    keeping() {
        plant fleet/gpu01.json "$LATER | del(.devices[$1:4][], (.results[] | select(.device >= \"cuda:$1\"))) | ${2:-.}" fleet/later.json
    }
    keeping 3
    run -1 flopmark check fleet --json
    found missing_device gpu01
    holds '.findings[0].cases[0].evidence == "3 x NVIDIA H200 sample, where an earlier run found 4"'
    local no_driver='.unavailable = [{backend: "cuda", reason: "no NVIDIA driver is loaded"}]'
    keeping 0 "$no_driver"
    run -1 flopmark check fleet --json
    found missing_device gpu01
    keeping 0 "$no_driver"' | .devices[0].name = "another CPU"'
    run -0 flopmark check fleet
    for visible in 0 2; do
        keeping $visible '.unavailable = []'
        run -0 flopmark check fleet --json
        holds '[.findings[] | [.verdict, .cause]] == [["suspect", "missing_device"]]'
    done
    for change in '.devices[].name += " 2"' '.options.device = "cuda:0,cuda:1,cuda:2"'; do
        keeping 3 "$change"
        run -0 flopmark check fleet
    done
    keeping 3 '.started = "2020-01-01T00:00:00Z"'
    run -0 flopmark check fleet
}

@test "one fast sample excuses neither half the rate nor a burn-in that fell off" {
    local falls='.samples = [.value, .value * $x, .value * $x] | .value *= $x | .noisy = true | .spread = 0.5'
    make_fleet fleet 4 2 '.results = [.results[0], (.results[1] | .benchmark = "stress")]'
    plant fleet/gpu02.json "0.8 as \$x | on(\"linpack\"; $falls)"
    run -0 flopmark check fleet
    plant fleet/gpu03.json "0.5 as \$x | on(\"linpack\"; $falls)"
    plant fleet/gpu04.json "0.8 as \$x | on(\"stress\"; $falls)"
    run -1 flopmark check fleet --json
    found unknown gpu03 gpu04
}

@test "noisy peers of another size excuse a small shortfall, but not half the rate" {
    make_fleet fleet 6 2 '.results |= [.[0] | .noisy = true | .spread = 0.2]'
    plant fleet/gpu02.json '.results[].parameters.size -= 256 | .results[].noisy = false | scale(0.8)'
    run -0 flopmark check fleet --json
    holds '[.verdicts[] | select(.host == "gpu02") | .verdict] | unique == ["too noisy"]'
    plant fleet/gpu02.json 'scale(0.6)'
    run -1 flopmark check fleet --json
    found unknown gpu02
}

@test "a burn-in that collapses late or for a while is bad, though its median holds" {
    local dips='.value as $rate | .samples = [range(100) | $rate * if . >= $from and . < $to then $x else 1 end]'
    make_fleet fleet 5 1 '.results |= [.[1] | .benchmark = "stress" | .seconds = 600]'
    plant fleet/gpu01.json "[30, 100, 0.85] as [\$from, \$to, \$x] | on(\"stress\"; $dips)"
    plant fleet/gpu02.json "[50, 54, 0.5] as [\$from, \$to, \$x] | on(\"stress\"; $dips)"
    run -0 flopmark check fleet
    plant fleet/gpu03.json "[92, 100, 0.5] as [\$from, \$to, \$x] | on(\"stress\"; $dips)"
    plant fleet/gpu04.json "[55, 65, 0.7] as [\$from, \$to, \$x] | on(\"stress\"; $dips)"
    run -1 flopmark check fleet --json
    found unknown gpu03 gpu04
    run -1 flopmark check fleet/gpu03.json
    contains "$output" "at 50.0% of the start"
}

@test "another CPU, or none in the record, excuses no missing GPU" {
    make_fleet fleet 4 2
    cp fleet/gpu02.json healthy.json
    one_gpu='del(.devices[1], (.results[] | select(.device == "cuda:1")))'
    plant healthy.json "$one_gpu"' | .devices[1].name = "Another"' fleet/gpu02.json
    run -1 flopmark check fleet --json
    found missing_device gpu02
    plant healthy.json "$one_gpu"' | del(.devices[1]) | .options.device = "cuda:0"' fleet/gpu02.json
    run -1 flopmark check fleet --json
    holds '[.findings[].cause] == ["missing_device"]'
}

@test "NVLinks that cannot be read are suspect, and an empty file among the records is bad" {
    make_fleet fleet 3 2 '.devices[].nvlinks = 18'
    plant fleet/gpu02.json '.devices[1].nvlinks = null'
    run -0 flopmark check fleet
    contains "$output" "gpu02 cuda:1: no NVLink could be read, where most have 18"
    : >fleet/gpu02.json
    run -1 --separate-stderr flopmark check fleet --json
    holds '[.findings[] | .cause, .cases[].name] == ["broken_record", "fleet/gpu02.json"]'
}

@test "a result that the peers have is missing" {
    make_fleet fleet 5 2 '.results += [.results[1] | .precision = "fp16"]'
    for n in 1 2 3 4; do
        plant fleet/gpu0$n.json '.results += [.results[0] | .device = "cuda:0+cuda:1" | .peak = null | .peak_observed = null]'
    done
    plant fleet/gpu01.json 'del(.results[] | select(.benchmark == "gemm"))'
    plant fleet/gpu03.json 'del(.results[] | select(.precision == "fp16"))'
    run -1 flopmark check fleet --json
    found missing_result gpu01 gpu03 gpu05
    holds '[.findings[0].cases[].title] | unique == ["gemm", "gemm fp16", "linpack"]'
    run -0 flopmark check fleet/gpu01.json --against fleet/gpu02.json
}

@test "a result that the run asked for is missing" {
    make_fleet node 1 2
    for fault in "of(\"cuda:1\"; $SKIP = \"out of order\")" \
        'del(.results[] | select(.device == "cuda:1")) | .notes = ["cuda:1 is left out: another process is computing on it"]' \
        'del(.results[] | select(.device == "cuda:1" and .benchmark == "gemm"))' \
        '.options.benchmarks = ["stream", "stride"]'; do
        plant node/gpu01.json "$fault" run.json
        run -1 flopmark check run.json --json
        found missing_result gpu01
    done
    plant node/gpu01.json "on(\"gemm\"; $SKIP = \"this card cannot\")" run.json
    run -0 flopmark check run.json
    run -1 flopmark check run.json --against node
    contains "$output" "gpu01 cuda:0: skipped: this card cannot"
}

@test "a run that finds its GPU busy is bad until it is repeated" {
    fake_nvml 'processes=2'
    FLOPMARK_BACKENDS=cpu,fake FLOPMARK_FAKE=flops=2e9 run -0 flopmark run linpack --variant native --size 64 --repeat 1
    run -1 flopmark check results
    contains "$output" "fake:0: skipped: fake:0 is busy"
    plant results/*.json '.started = "2020-01-01T00:00:00Z"'
    fake_nvml 'watts=300'
    FLOPMARK_FAKE=flops=2e9 run -0 flopmark run linpack --device fake:0 --variant native --size 64 --repeat 1
    run flopmark check results --json
    holds '[.verdicts[] | select(.causes[0].cause == "missing_result") | .superseded] == [true]'
}

@test "inventories are compared" {
    make_fleet fleet 8 2
    cp fleet/gpu01.json old.json
    plant fleet/gpu01.json '.devices[1].nvlinks = 12'
    plant fleet/gpu02.json '.devices[0].ecc = false'
    plant fleet/gpu03.json '.host.memory_bytes /= 2'
    plant fleet/gpu04.json '.devices[0, 1].memory_bytes /= 2'
    plant fleet/gpu05.json '(.software, .devices[0, 1]).driver = "95.10 (CUDA 12.2)"'
    plant fleet/gpu06.json '(.software, .devices[0, 1]).driver = "590.44.01 (CUDA 13.1)"'
    plant fleet/gpu07.json '.host.memory_bytes -= 1e8 | .devices[0].nvlinks = null'
    run -1 flopmark check fleet --json
    found inventory gpu01 gpu02 gpu03 gpu04 gpu05
    holds '.findings[1] | .verdict == "suspect" and [.cases[].host] == ["gpu06", "gpu07"]'
    run -1 flopmark check fleet
    contains "$output" "gpu01 cuda:1: 12 NVLinks, where most have 18"
    contains "$output" "gpu02 cuda:0: ECC off, where most have it on"
    contains "$output" "gpu05: driver 95.10, where most have 580.178.04"
    for n in 1 2 3 4; do run -1 flopmark check fleet/gpu0$n.json --against old.json; done
    for n in 5 6 7; do run -0 flopmark check fleet/gpu0$n.json --against old.json; done
}

@test "a card or a host that is of no kind does not go unremarked" {
    make_fleet fleet 7 2
    plant fleet/gpu01.json '.devices[1] |= (.default_power_limit_watts = 400 | .power_limit_watts = 400)'
    plant fleet/gpu02.json '.devices[1] |= (.default_power_limit_watts = 650 | .power_limit_watts = 650)'
    plant fleet/gpu03.json '.devices[2].name = "Other CPU" | del(.devices[1], (.results[] | select(.device == "cuda:1")))'
    run -1 flopmark check fleet --json
    holds '.bad_hosts == ["gpu01", "gpu03"] and .accepted == false'
    holds '[.findings[] | .verdict + " " + .cause + " " + (.cases[] | .host + " " + (.evidence | split(",")[0]))] | sort == [
        "bad inventory gpu01 a default power limit of 400 W", "bad missing_device gpu03 1 x NVIDIA H200 sample",
        "suspect inventory gpu02 a default power limit of 650 W", "suspect inventory gpu03 Other CPU"]'
    for n in 5 6 7; do plant fleet/gpu0$n.json '.devices |= .[2:] | .results = []'; done
    run -0 flopmark check fleet/gpu0[4-7].json --json
    holds '[.findings[] | .verdict, .cause, .cases[].host] == ["suspect", "missing_device", "gpu05", "gpu06", "gpu07"]'
}

@test "a card that is built like no other is still compared, and still must have its results" {
    make_fleet fleet 5 2
    plant fleet/gpu01.json '.devices[1].cores = 130 | of("cuda:1"; times(0.65) | .peak = null | .peak_observed = null)'
    plant fleet/gpu02.json '.devices[1].cores = 128 | del(.results[] | select(.device == "cuda:1" and .benchmark == "gemm"))'
    plant fleet/gpu03.json '.devices[1].cores = 66 | of("cuda:1"; times(0.5) | .peak = null | .peak_observed = null)'
    run -1 flopmark check fleet --json
    holds '.bad_hosts == ["gpu01", "gpu02"]'
}

@test "a fault that most hosts share is suspect" {
    for fault in '.devices[0, 1].ecc = false' '.devices[1].nvlinks = 12' \
        'del(.devices[1], (.results[] | select(.device == "cuda:1")))'; do
        make_fleet fleet 8 2
        for file in fleet/gpu0[1-5].json; do plant "$file" "$fault"; done
        run flopmark check fleet --json
        holds '[.findings[].cases[].host] | unique == ["gpu01", "gpu02", "gpu03", "gpu04", "gpu05"]'
    done
}

@test "a host is missed if it took no part in the network's test, or is only in the baseline" {
    make_fleet fleet 4 1 . rounds=3
    cp -r fleet before
    plant fleet/gpu01.json '.host.name = "gpu05"' fleet/gpu05.json
    run -1 flopmark check fleet --json
    found missing_result gpu05
    rm fleet/{gpu04,gpu05,network}.json
    run -0 flopmark check fleet --against before --json
    holds '[.findings[] | .verdict, .cause, .cases[].host] == ["suspect", "missing_host", "gpu04"]'
    run -0 flopmark check fleet/gpu01.json --against before --json
    holds '.findings == []'
}

@test "a host that only a job shows is bad, if most of the job's hosts have records of their own" {
    make_fleet fleet 4 1 . rounds=3
    rm fleet/gpu02.json
    cp fleet/network.json fleet/again.json
    run -1 flopmark check fleet --json
    found missing_host gpu02
    holds '.counts.bad == 1'
    run -0 flopmark check fleet/gpu01.json fleet/network.json
}

@test "the newest result decides, and the older ones stay in the verdicts" {
    make_fleet fleet 4 2
    cp fleet/gpu02.json healthy.json
    plant fleet/gpu02.json '.complete = false | .devices[0].ecc = false | scale(0.5) | .results[0].parameters.size = 12288 |
        .results[1] |= (.status = "failed" | .parameters = {})'
    plant healthy.json "$LATER | .options.device = \"cuda:0\" | del(.devices[1]) | .results |= .[:6]" fleet/a-part.json
    run -1 flopmark check fleet --json
    holds '[.findings[].cases[].device] | unique == [null, "cuda:1"]'
    plant healthy.json "$LATER" fleet/a-part.json
    run -0 flopmark check fleet --json
    holds '.findings == [] and .superseded == 13 and .hardware[0].devices == 8'
    holds '[.verdicts[] | select(.superseded and .verdict == "bad")] | length >= 10'
    plant fleet/gpu03.json "$LATER | on(\"gemm\"; times(0.8))" fleet/b-worse.json
    run -1 flopmark check fleet --json
    found unknown gpu03
}

@test "a card that was moved to another slot supersedes its old results" {
    make_fleet fleet 3 2
    plant fleet/gpu02.json "$LATER"' | .devices[1].pci_address = "0000:99:00.0"' fleet/again.json
    plant fleet/gpu02.json 'of("cuda:1"; times(0.5))'
    run -0 flopmark check fleet --json
    holds '.findings == [] and .hardware[0].devices == 6'
    plant fleet/again.json '.devices[1].uuid = "GPU-another"'
    run -1 flopmark check fleet
}

@test "a trial at another size, or another card under the same id, supersedes nothing" {
    make_fleet fleet 4 1 '.results |= .[:1]'
    plant fleet/gpu01.json "$LATER | .options.size = \"512\" | .results[].parameters.size = 512" fleet/trial.json
    plant fleet/gpu01.json "$LATER"' | .devices[0] += {pci_address: "0000:99:00.0", uuid: "GPU-another"}' fleet/other.json
    plant fleet/gpu01.json 'scale(0.8)'
    run -1 flopmark check fleet --json
    holds '.bad_hosts == ["gpu01"] and .superseded == 0'
}

@test "a wrong GEMM of the ledger blames no sibling, and a healthy repeat of its LINPACK supersedes it" {
    export FLOPMARK_BACKENDS=fake
    FLOPMARK_FAKE="flops=2e8;flops=2e8,fault=wrong" run -1 flopmark run linpack --variant native --time 2s --out node
    plant node/*.json '.started = "2020-01-01T00:00:00Z"'
    run -1 flopmark check node --json
    holds '[.verdicts[] | select(any(.causes[].cause; IN("failed", "missing_result"))) | [.device, .benchmark]] ==
        [["fake:1", "gemm"], ["fake:1", "linpack"]]'
    FLOPMARK_FAKE=count=2,flops=2e8 run -0 flopmark run linpack-mxp --variant native --time 1s --out node
    run -1 flopmark check node --json
    holds 'any(.verdicts[]; .benchmark == "gemm" and (.superseded | not))'
    FLOPMARK_FAKE=count=2,flops=2e8 run -0 flopmark run linpack --variant native --time 1s --out node
    run flopmark check node --json
    holds '[.verdicts[] | select(.benchmark == "gemm") | .superseded] == [true]'
}

@test "sets of a CPU's cores are not counted as further CPUs" {
    jq '.devices += [.devices[0] + {id: "cpu:0", cores: 1}]' "$ROOT/results/reference/epyc-suite.json" >sets.json
    run flopmark check sets.json --json
    holds '[.hardware[].devices] == [1]'
}

@test "a job on several hosts blames the host at fault, and not rank 0's" {
    make_fleet fleet 3 1
    jq -s '.[0] + {ranks: [.[] | {host: .host.name}], options: {benchmarks: ["linpack"]},
            devices: [to_entries[] | .value.devices[0] + {id: "rank\(.key)/cuda:0", host: .value.host.name}]} |
        .results = [.results[0] + {device: ([.devices[].id] | join("+")), peak: null, peak_observed: null}]' fleet/*.json >job.json
    run -0 flopmark check fleet job.json --json
    holds '.findings == [] and .hardware[0].devices == 3'
    plant job.json '.devices[2].ecc_errors.uncorrected = 1' fleet/job.json
    run -1 flopmark check fleet --json
    found ecc_errors gpu03
    plant job.json '.results[0].status = "failed"' fleet/job.json
    run -1 flopmark check fleet --json
    holds '.bad_hosts == []'
    plant fleet/job.json '.results[0].reason = "rank 2 on gpu03: the product is wrong"'
    run -1 flopmark check fleet --json
    found failed gpu03
    plant fleet/job.json '.failure.host = "gpu02"'
    run -1 flopmark check fleet --json
    found failed gpu02
}

# log FILE GFLOPS [N [P]]
log() {
    printf '%s\n' 'T/V                N    NB     P     Q               Time                 Gflops' \
        "WR00L2L2       ${3:-264192}   1024     ${4:-4}     2      $(awk "BEGIN { printf \"%.2f\", 2 / 3 * ${3:-264192} ^ 3 / $2 / 1e9 }")      $2" \
        '||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=   4.1e-04 ...... PASSED' >"$1"
}

@test "a step that left no record is bad with its reason, and is no host" {
    make_fleet fleet 3 1
    echo '{"format": 1, "origin": "measured", "label": "the step nodes", "complete": false,
        "failure": {"reason": "see nodes.log"}, "devices": [], "results": []}' >fleet/nodes-unfinished.json
    printf '[inventory]\ngpus = 1\n[gpu]\nlinpack = 1 TFLOP/s\n' >contract.ini
    run -1 flopmark check fleet --contract contract.ini --json
    holds '.bad_hosts == [] and [.findings[].cases[].evidence] == ["see nodes.log"]'
}

@test "a card that corrected an error is not blamed for a slow job, or for its node's slow solve" {
    make_fleet fleet 4 2 . rounds=3
    for file in fleet/gpu*; do plant "$file" '.results += [.results[0] | .device = "cuda:0+cuda:1" | .peak = null]'; done
    cp -r fleet before
    plant fleet/gpu02.json '.results[-1] |= times(0.5) | .devices[1].ecc_errors.corrected = 1'
    plant fleet/network.json '.results[0] |= times(0.5) | .devices[5].ecc_errors.corrected = 1'
    run -1 flopmark check fleet --against before --json
    holds '.bad_hosts == ["gpu02"] and [.findings[] | [.verdict, .cause, .cases[].host]] ==
        [["bad", "unknown", "gpu02", null], ["suspect", "ecc_errors", "gpu02", "gpu03"]]'
}

@test "the logs of like jobs are peers, and a folder of them is read" {
    mkdir logs
    for n in 1 2 3 4 5; do log logs/node$n.log $((325000 + n)); done
    log logs/half.log 160000 264192 2
    echo notes >logs/README
    run -0 --separate-stderr flopmark check logs --json
    holds '.counts.typical == 5'
    contains "$stderr" "logs/README is not a log"
    log logs/node3.log 228000
    log logs/node4.log 170000 230400
    run -1 --separate-stderr flopmark check logs --json
    found unknown node3.log node4.log
    echo 'mpirun: command not found' >logs/node10.log
    echo 'HPLinpack 2.3  --  High-Performance Linpack benchmark' >logs/node11.log
    run -1 flopmark check logs
    contains "$output" "logs/node10.log is not a log"
    contains "$output" "node11.log: the log has no result"
}

@test "a fleet is checked in less memory than its trees would take, and too little gets a message" {
    ! ldd "$BUILD_DIR/bin/flopmark" | grep -q 'san' && ! grep -qa '__[at]san_init' "$BUILD_DIR/bin/flopmark" ||
        skip "a sanitizer needs its address space"
    make_fleet fleet 100
    run -0 bash -c 'ulimit -d 30000; flopmark check fleet --json | tail -n 40'
    contains "$output" '"devices": 800'
    run -2 bash -c 'ulimit -d 30000; flopmark compare fleet'
    contains "$output" "out of memory"
    run -2 bash -c 'ulimit -d 2000; flopmark check fleet'
    contains "$output" "out of memory"
    [[ $output != *"left out"* ]]
}
