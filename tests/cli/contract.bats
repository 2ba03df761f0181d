#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016 # bats sets $stderr, and jq has variables of its own
load common
load fleet

MORE='.results += [(.results[1] | .precision = "fp16" | times(13) | .peak = null | .peak_observed = null |
        ., (.parameters.mode = "burst" | times(1.2))),
    (.results[1] | .benchmark = "stress" | .seconds = 599.9),
    (.results[3] | .device = "cpu" | times(0.1) | .conditions = [])]'

# Four nodes of two GPUs, a job on all of them, and a contract that they meet.
cluster() {
    make_fleet fleet 4 2 "$MORE"
    for file in fleet/*; do
        plant "$file" '.results += [.results[0] | .device = "cuda:0+cuda:1" | times(1.9) | .peak = null | .peak_observed = null]'
    done
    jq -s '.[0] + {ranks: [.[] | {host: .host.name}], options: {benchmarks: []},
            devices: [to_entries[] | .value.devices[0] + {id: "rank\(.key)/cuda:0", host: .value.host.name}]} |
        {device: ([.devices[].id] | join("+")), peak: null, peak_observed: null, samples: []} as $job |
        .results = [.results[0] + $job + {value: 2e14}, .results[3] + $job +
            {benchmark: "network.pairs", value: 48e9, slowest: {value: 46e9}, parameters: {}}]' fleet/*.json >job.json
    mv job.json fleet
    cat >contract.ini <<'END'
[hosts]
names = gpu[01-04]          ; a host list
[inventory]
gpus = 2
gpu_model = H200
memory = 130 GB
ecc = yes
nvlinks = 18
driver = 580
[gpu]
linpack = 33 TFLOP/s
gemm fp16 = 600 TFLOP/s
stream.triad = 4.2 TB/s
latency = 20 ns
stress = 10 min
[cpu]
stream.triad = 400 GB/s
[node]
linpack = 60 TFLOP/s
[cluster]
linpack = 0.19 PFLOP/s
network.pairs = 45 GB/s
END
}

# misses SECTION LINE TEXT: the fleet misses a contract of that line alone, and the output says so.
misses() {
    printf '[%s]\n%s\n' "$1" "$2" >one.ini
    run -1 flopmark check fleet --contract one.ini
    contains "$output" "$3"
    contains "$output" "NOT ACCEPTED."
}

@test "a healthy cluster meets its contract, however the file was saved" {
    cluster
    run -0 flopmark check fleet --contract contract.ini --json
    holds '.findings == [] and .accepted and .counts.good == 8 * 4 + 4 + 4 + 2'
    local clean=$output
    { printf '\xef\xbb\xbfOur contract\r\n\r\n' && sed 's/^/  /; s/$/\r/; s/ T/\xc2\xa0T/; s/4\.2/4,2/' contract.ini | tr '[:lower:]' '[:upper:]'; } >saved.ini
    sed -E "s/= (H200)/= \\xe2\\x80\\x9c\\1\\xe2\\x80\\x9d/; s/= (580)/= '\\1'/; s/\$/  # as ordered/" contract.ini >commented.ini
    for file in saved.ini commented.ini; do
        run -0 flopmark check fleet --contract $file --json
        [ "$output" = "$clean" ]
    done
}

@test "a card that is lost is missed, however the run named its devices" {
    make_fleet node 1 2 'del(.options.device)'
    printf '[inventory]\ngpus = 2\n' >contract.ini
    local lose='.started = "2028-01-01T00:00:00Z" | del(.devices[1], (.results[] | select(.device == "cuda:1")))'
    for typed in all ALL cuda cpu,cuda 'CPU, Gpus' cpu+gpus; do
        plant node/gpu01.json "$lose | .options.device = \"$typed\"" node/later.json
        run -1 flopmark check node --contract contract.ini
        contains "$output" "gpus is 1"
    done
    for typed in cuda:0 cpu,CUDA:0; do
        plant node/gpu01.json "$lose | .options.device = \"$typed\"" node/later.json
        run -0 flopmark check node --contract contract.ini
    done
}

@test "a contract can name each variant that a benchmark has" {
    local run=$ROOT/results/reference/h200-gemm-emulated.json
    printf '[gpu]\ngemm vendor-emulated = 1 TFLOP/s\n' >contract.ini
    run -0 flopmark check "$run" --contract contract.ini --json
    holds '[.verdicts[] | select(any(.against[]; .basis == "contract")).variant] == ["vendor-emulated"]'
}

@test "each figure of a contract can be missed" {
    cluster
    misses hosts 'names = gpu[01-06]' "Bad hosts: gpu05,gpu06"
    misses inventory 'gpus = 8' "gpu01: gpus is 2, where the contract asks for 8"
    misses inventory 'gpu_model = H20' "gpu_model is NVIDIA H200 sample"
    misses inventory 'cpu_model = EPYC' "cpu_model is Intel"
    misses inventory 'memory = 1.9 TB' "memory is 135.1 GB"
    misses inventory 'gpu_memory = 141 GiB' "gpu04 cuda:1: gpu_memory is 150.1 GB"
    misses inventory 'ecc = no' "ecc is yes"
    misses inventory 'nvlinks = 36' "nvlinks is 18"
    misses inventory 'driver = 58' "driver is 580.178.04"
    misses gpu 'gemm fp16 = 700 TFLOP/s' "where the contract asks for 700 TFLOP/s"
    misses gpu 'latency = 10 ns' "where the contract allows 10.0 ns"
    misses gpu 'stress = 1 h' "a burn-in of 10 min"
    misses gpu 'linpack vendor = 1 TFLOP/s' "no passed result for the contract's [gpu] linpack vendor"
    misses cpu 'linpack = 1 GFLOP/s' "gpu01 cpu: no passed result"
    misses node 'linpack = 70 TFLOP/s' "gpu01 cuda:0+cuda:1: linpack at 6"
    misses cluster 'linpack = 1 PFLOP/s' "No host has a bad verdict."
    misses cluster 'network.pairs = 47 GB/s' "network.pairs at 46.0 GB/s"
    misses cluster 'network.pairs = 5 us' "no passed result for the contract's [cluster] network.pairs"
    printf '[gpu]\ngemm fp16 burst = 700 TFLOP/s\n' >burst.ini
    run -0 flopmark check fleet --contract burst.ini
}

@test "a model is named by some of its words" {
    make_fleet fleet 1 1 '.devices[].name = "Intel(R) Xeon(R) Platinum 8480C"'
    printf '[inventory]\ncpu_model = intel xeon  8480C\n' >contract.ini
    run -0 flopmark check fleet --contract contract.ini
    misses inventory 'cpu_model = Xeon 8480' "cpu_model is Intel"
    misses inventory 'cpu_model = Xeon Gold 8480C' "cpu_model is Intel"
}

@test "a contract names only the hosts that miss it, by their newest runs" {
    cluster
    cp fleet/gpu01.json healthy.json
    plant fleet/gpu01.json 'of("cuda:1"; if .benchmark == "linpack" then times(0.96) else . end)'
    plant fleet/gpu02.json '.host.name += ".example.org"'
    plant fleet/gpu03.json '.devices[0].nvlinks = null'
    plant fleet/job.json '.ranks[1].host += ".example.org" | .devices[1].host += ".example.org" | del(.ranks[3])'
    run -1 flopmark check fleet --contract contract.ini --json
    holds '.bad_hosts == ["gpu01", "gpu03", "gpu04"] and .counts.bad == 3'
    plant healthy.json '.started = "2027-01-01T00:00:00Z"' fleet/again.json
    run -1 flopmark check fleet --contract contract.ini --json
    holds '.bad_hosts == ["gpu03", "gpu04"]'
}

@test "a figure is not met by a card that is gone, or by the network of a few hosts" {
    cluster
    plant fleet/gpu02.json '.started = "2027-01-01T00:00:00Z" | .devices[1].uuid = "GPU-new"' new.json
    plant new.json '.results |= map(select(.benchmark != "stress" and .device != "cuda:0+cuda:1"))' fleet/new.json
    run -1 flopmark check fleet --contract contract.ini --json
    holds '[.verdicts[] | select(.verdict == "bad") | [.host, .device, .title]] ==
        [["gpu02", "cuda:1", "stress"], ["gpu02", null, "linpack"]]'
    cp new.json fleet
    run -0 flopmark check fleet --contract contract.ini
    plant fleet/job.json '.ranks |= .[:2] | .results[1].benchmark = "network.allreduce"'
    sed -i s/network.pairs/network.allreduce/ contract.ini
    run -1 flopmark check fleet --contract contract.ini --json
    holds '.bad_hosts == ["gpu03", "gpu04"]'
}

@test "a host that the network's job left out is named once, whichever hosts the contract names" {
    cluster
    plant fleet/job.json '.ranks |= .[:2] | .results += [.results[1] | .benchmark = "network.allreduce"]'
    for names in '' 'names = gpu[01-02]' 'names = gpu[01-04]'; do
        printf '[hosts]\n%s\n[cluster]\nnetwork.pairs = 1 GB/s\nnetwork.allreduce = 1 GB/s\n' "$names" >some.ini
        run -1 flopmark check fleet --contract some.ini --json
        holds '.bad_hosts == ["gpu03", "gpu04"] and .counts.bad == 2'
    done
}

@test "a log can meet a cluster's figure, but no node's" {
    printf '[cluster]\nlinpack = 100 GFLOP/s\n' >contract.ini
    run -0 flopmark check "$DATA/import/hpl.log" --contract contract.ini
    for more in '[gpu]\nlinpack = 1 GFLOP/s' '[inventory]\ngpus = 1' 'linpack-mxp = 1 GFLOP/s'; do
        printf '%b\n' "$more" | cat contract.ini - >more.ini
        run -1 flopmark check "$DATA/import/hpl.log" --contract more.ini
    done
}

@test "a drafted contract is met by its runs, and not by slower ones" {
    cluster
    for margin in 0% 10%; do
        flopmark check fleet --write-contract --tolerance $margin >draft.ini
        run -0 flopmark check fleet --contract draft.ini
    done
    for line in 'names = gpu[01-04]' 'gpus = 2' 'driver = 580' 'stress = 9 min' '[node]' 'network.pairs = 41.3 GB/s'; do
        grep -qFx "$line" draft.ini
    done
    for file in fleet/gpu*; do plant "$file" 'on("linpack"; times(0.85))'; done
    run -0 flopmark check fleet
    run -1 flopmark check fleet --contract draft.ini --json
    holds '.bad_hosts | length == 4'
    plant fleet/gpu01.json 'del(.results[] | select(.benchmark == "stress")) | .devices[0, 1].name = "x\n[gpu]\nfma = 1 EFLOP/s"'
    run -0 --separate-stderr flopmark check fleet/gpu01.json --write-contract
    [[ $output != *EFLOP* ]]
    plant fleet/gpu02.json 'del(.results[] | select(.benchmark == "stress"))'
    run -0 --separate-stderr flopmark check fleet --write-contract
    contains "$output" "; stress = 9 min  ; 4 of 8 have no such result"
    contains "$stderr" "may ask for too little"
}

@test "a bad contract is refused with its line and a fix" {
    local run=$DATA/run-format-1.json
    while IFS='|' read -r text message; do
        printf '; ours\n%b\n' "$text" >bad.ini
        run -2 flopmark check "$run" --contract bad.ini
        contains "$output" "$message"
        contains "$output" "bad.ini:"
    done <<'END'
[gpus]|2: 'gpus' is not a section
gpus = 8|2: 'gpus' stands before any section
GPUs: 8\n[gpu]|2: 'GPUs' stands before any section
gemm fp16: 600 TFLOP/s\n[gpu]|2: 'gemm fp16' stands before any section
LINPACK figures: order 1234\n[gpus]|3: 'gpus' is not a section
[inventory]\ndriver = 580+|is not a driver's version
[gpu]\nlinpak = 5 TFLOP/s|did you mean linpack?
[gpu]\nstream = 5 TB/s|such as stream.triad
[gpu]\ngemm fp17 = 5 TFLOP/s|3: 'fp17' is not
[gpu]\nlinpack = 50|3: '50' has no unit
[gpu]\nlinpack = 50.|3: '50.' has no unit
[gpu] linpack = 50 TFLOP/s|2: a key stands on the line of its section
[hosts]\nnames = ,|3: 'names' has no value
[gpu]\nlinpack = 50 GB/s|3: '50 GB/s' is not a rate
[cluster]\nnetwork.pairs = 50000 M|3: '50000 M' is not
[gpu]\nlinpack =|3: 'linpack' has no value
[gpu]\nlinpack 50 TFLOP/s|3: neither
[gpu]\nfma = 1 TFLOP/s\nFMA = 2 TFLOP/s|4: [gpu] has 'fma' twice
[gpu]\nnetwork.pairs = 5 GB/s|move it to [cluster]
[inventory]\necc = maybe|3: 'maybe' is not yes or no
[inventory]\ngpus = eight|3: 'eight' is not a whole number
[hosts]\nnames = gpu[64-01]|3: the host list has a range
[hosts]\nnames = a[0-999]b[0-999]c[0-999]|limit of 100000 hosts
just words|not a contract
END
    run -2 flopmark check "$run" --contract absent.ini
    run -2 flopmark check "$run" --write-contract --json
}

@test "a host list may be longer than a machine file's line" {
    printf '[hosts]\nnames = node[%s] ; all\n' "$(seq -s, 0 2 400)" >long.ini
    run -1 flopmark check "$DATA/import/hpl.log" --contract long.ini --json
    holds '.bad_hosts | length == 201 and .[1] == "node2" and .[-1] == "node400"'
}
