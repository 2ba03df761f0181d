#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# bats file_tags=slow
load common
load fleet

# fleet HOSTS GPUS WORD...: nodes with one result each, and the links that tests/fleet/links.h describes.
fleet() {
    rm -rf fleet
    make_fleet fleet "$1" "$2" '.results |= .[:1]' "${@:3}"
}

# names CASES BAD_HOSTS ARGUMENT...: check's findings are exactly these, each as "VERDICT CAUSE HOST DEVICE".
names() {
    run flopmark check --json "${@:3}"
    output=$(jq -c "del(.verdicts)" <<<"$output")
    holds '[.findings[] | "\(.verdict) \(.cause)" as $what | .cases[] |
        [$what, .host, .device, .between[]? | values] | join(" ")] | sort | join("; ") == "'"$1"'"'
    holds "(.bad_hosts | join(\" \")) == \"$2\" and .accepted == ($status == 0)"
}

# copies FILTER: changes gpu01's copies between GPUs. The filter knows the numbers $from and $to.
copies() {
    plant fleet/gpu01.json 'on("link.peer"; (.parameters | [.from, .to] | map(.[5:] | tonumber)) as [$from, $to] | '"$1)"
}

@test "a slow host is named, and not its partners, among all pairs or in a sample" {
    for size in '3 1 rounds=9' '4 1 rounds=9' '5 2 rounds=9' '16 1 rounds=99' '40 1 rounds=1' '24 4 rounds=1'; do
        for fault in speed=70 'speed=100 delay=4'; do
            # shellcheck disable=SC2086 # several words
            fleet $size host=2 $fault
            names "bad network_host gpu02" gpu02 fleet
        done
    done
    fleet 24 2 rounds=1 host=2,3,17
    names "bad network_host gpu02; bad network_host gpu03; bad network_host gpu17" "gpu02 gpu03 gpu17" fleet
    run -1 flopmark check fleet
    contains "$output" "gpu02: it is slow in 6 pairs, down to a bandwidth of 2"
}

@test "slow hosts are named even where they make most pairs slow" {
    fleet 4 1 rounds=9 host=2,3
    names "bad network_host gpu02; bad network_host gpu03" "gpu02 gpu03" fleet
    for size in '8 2 rounds=56' '5 1 rounds=9'; do
        # shellcheck disable=SC2086 # several words
        fleet $size host=2,3,4 speed=25
        names "bad network_host gpu02; bad network_host gpu03; bad network_host gpu04" "gpu02 gpu03 gpu04" fleet
    done
}

@test "a rail that is ten times slower on every host is suspect" {
    fleet 4 2 rounds=9
    plant fleet/network.json '(.results[] | select(.unit == "byte/s").pairs[]? | select(.ranks[0] % 2 == 1).value) *= 0.1'
    names "suspect network_link" "" fleet
}

@test "copies that no longer take NVLink are slow, and not other work" {
    fleet 4 4 peer=1
    cp fleet/gpu01.json before.json
    copies 'times(0.1) | .parameters.kind = "staged" | .peak = null'
    run -1 flopmark check fleet --json
    holds '.bad_hosts == ["gpu01"]'
    run -1 flopmark check fleet/gpu01.json --against before.json
}

@test "a slow adapter is named by its rank, and a partner's small fault stays small" {
    for hosts in 3 20; do
        fleet $hosts 4 rounds=1 rank=9
        names "bad network_host gpu03 rank9/cuda:1" gpu03 fleet
    done
    holds '.findings[0].cases[0].card.serial == "1650000000301"'
    plant fleet/network.json '.devices[0].ecc_errors.corrected = 1'
    names "bad network_host gpu03 rank9/cuda:1; suspect ecc_errors gpu01 rank0/cuda:0" gpu03 fleet
}

@test "one slow link is named, and neither of its hosts is bad" {
    for size in '3 1' '4 4' '12 1'; do
        # shellcheck disable=SC2086 # two words
        fleet $size rounds=99 link=2,3
        names "bad network_link gpu02 gpu03" "" fleet
    done
    fleet 8 1 rounds=99 link=2,3 host=5 speed=100 delay=5
    names "bad network_host gpu05; bad network_link gpu02 gpu03" gpu05 fleet
    fleet 2 4 rounds=1 rank=6
    names "bad network_link gpu01 gpu02" "" fleet
    contains "$output" "the link between rank 2 on gpu01 and rank 6 on gpu02"
}

@test "noise, switches and a place far from the adapter raise no alarm, and hide no slow host" {
    export SEED
    for SEED in 1 2 3; do
        for healthy in '4 1 rounds=9 noise=15' '32 1 rounds=1 noise=25' '32 1 rounds=1 leaf=16' '10 1 rounds=99 leaf=8'; do
            # shellcheck disable=SC2086 # several words
            fleet $healthy
            names "" "" fleet/network.json
        done
    done
    fleet 32 1 rounds=99 leaf=8 noise=10 host=7 speed=30
    names "bad network_host gpu07" gpu07 fleet/network.json
    # At half its rate, a host is as fast within its switch as the others are between switches.
    for shape in '32 1 rounds=99 leaf=8' '32 1 rounds=99 leaf=16' '32 4 rounds=99 leaf=8'; do
        # shellcheck disable=SC2086 # several words
        fleet $shape host=2
        names "bad network_host gpu02" gpu02 fleet/network.json
    done
    for shape in '16 2 rounds=15 leaf=4' '32 4 rounds=99 leaf=8'; do
        # shellcheck disable=SC2086 # several words
        fleet $shape rank=1
        names "bad network_host gpu01 rank1/cuda:1" gpu01 fleet/network.json
        for sample in '' rounds=1 'rounds=4 noise=10'; do
            # shellcheck disable=SC2086 # several words
            fleet $shape $sample
            names "" "" fleet/network.json
        done
    done
    fleet 33 1 rounds=99 leaf=8
    names "" "" fleet/network.json
    fleet 6 4 rounds=1
    plant fleet/network.json '(.results[0].pairs[] | select(.ranks[0] % 4 == 3) | .value) /= 2'
    names "" "" fleet
    plant fleet/network.json '(.results[0].pairs[] | select((.hosts[0] < "gpu03") != (.hosts[1] < "gpu03")) | .value) /= 10'
    names "suspect network_link" "" fleet
}

@test "among the ranks of one host, a slow one is suspect, and two sockets are not" {
    fleet 1 6 rounds=9 rank=4
    names "suspect network_host gpu01 rank4/cuda:4" "" fleet
    fleet 1 6 rounds=9
    plant fleet/network.json '(.results[0].pairs[] | select((.ranks[0] < 4) != (.ranks[1] < 4)) | .value) /= 6'
    names "" "" fleet
}

@test "a contract's network.pairs names the culprit" {
    printf '[cluster]\nnetwork.pairs = 45 GB/s\n' >rate.ini
    printf '[cluster]\nnetwork.pairs = 3 us\n' >time.ini
    fleet 12 2 rounds=1
    names "" "" fleet --contract rate.ini
    fleet 12 2 rounds=1 host=4 speed=90 delay=2
    names "" "" fleet
    names "bad contract gpu04" gpu04 fleet --contract rate.ini
    names "bad contract gpu04" gpu04 fleet --contract time.ini
    fleet 6 2 rounds=9 rank=3 link=4,6 speed=90
    names "bad contract gpu02 rank3/cuda:1; bad contract gpu04 gpu06" gpu02 fleet --contract rate.ini
    for figure in 48 60; do
        sed -i "s/= ../= $figure/" rate.ini
        fleet 12 1 rounds=99
        names "bad contract" "" fleet --contract rate.ini
    done
    contains "$output" "66 of 66 pairs are slow"
}

@test "a contract's slow pair stays missed until that pair is measured again" {
    local later='.started = "2027-06-01T00:00:00Z"'
    printf '[cluster]\nnetwork.pairs = 45 GB/s\n' >rate.ini
    for ranks in 1 2; do
        fleet 4 $ranks rounds=3
        plant fleet/network.json "$later" "later$ranks.json"
    done
    fleet 4 2 rounds=3 rank=3 speed=90
    names "bad contract gpu02 rank3/cuda:1" gpu02 fleet later1.json --contract rate.ini
    names "" "" fleet later2.json --contract rate.ini

    printf '[gpu]\nlink.peer = 340 GB/s\n' >peer.ini
    fleet 1 4 peer=1
    plant fleet/gpu01.json "$later" all.json
    plant all.json 'del(.results[] | select(.parameters | [.from, .to] | sort == ["cuda:0", "cuda:2"]))' others.json
    fleet 1 4 peer=1 gpu=1,0,2 speed=80
    names "bad contract gpu01 cuda:0+cuda:2; bad gpu_link gpu01 cuda:0+cuda:2" gpu01 fleet others.json --contract peer.ini
    names "" "" fleet all.json --contract peer.ini
}

@test "the GPU or the link that slow copies share is named, in a fleet and in one node" {
    for hosts in 1 4; do
        fleet $hosts 4 peer=1 gpu=1,2
        names "bad gpu_link gpu01 cuda:2" gpu01 fleet
        fleet $hosts 4 peer=1 gpu=1,3,1
        names "bad gpu_link gpu01 cuda:1+cuda:3" gpu01 fleet
    done
    fleet 4 4 peer=1 noise=1
    copies 'if $to == 1 then times(0.85) else . end'
    names "bad gpu_link gpu01 cuda:1" gpu01 fleet
    printf '[gpu]\nlink.peer = 350 GB/s\n' >copies.ini
    names "bad contract gpu01 cuda:1; bad gpu_link gpu01 cuda:1" gpu01 fleet/gpu01.json --contract copies.ini
    # A stored run may have only the copies to and from the first GPU.
    fleet 4 4 peer=1 gpu=1,0
    for node in fleet/*; do plant "$node" 'del(.results[] | select(.parameters | .to and .to != "cuda:0" and [.from, .to] != ["cuda:0", "cuda:1"]))'; done
    names "bad gpu_link gpu01 cuda:0" gpu01 fleet
}

@test "the ring of copies in a default run tells a slow GPU from a slow link" {
    local hosts fault
    for hosts in 1 4; do
        for fault in 0:cuda:0 3:cuda:3 2,3:cuda:2+cuda:3; do
            fleet $hosts 8 peer=1 "gpu=1,${fault%%:*}"
            for node in fleet/*; do
                plant "$node" 'del(.results[] | select(.parameters | .to and .to != "cuda:\((.from[5:] | tonumber + 1) % 8)"))'
            done
            names "bad gpu_link gpu01 ${fault#*:}" gpu01 fleet
        done
    done
}

@test "copies that differ by design raise no alarm" {
    fleet 1 8 peer=1
    copies 'if ($from + $to) % 2 == 0 then times(0.5) | .peak /= 2 else . end'
    names "" "" fleet
    fleet 1 8 peer=1
    copies 'if ($from / 2 | floor) == ($to / 2 | floor) then . else
        .parameters.kind = "PCIe" | times(if ($from < 6) == ($to < 6) then 0.07 else 0.02 end) end'
    plant fleet/gpu01.json '.devices[6, 7].local_cpus = "64-127"'
    names "" "" fleet
    copies 'if .parameters.kind == "PCIe" and ($from == 3 or $to == 3) then times(0.1) else . end'
    names "suspect gpu_link gpu01 cuda:3" "" fleet
}

@test "pairs that were edited into nonsense crash nothing" {
    printf '[cluster]\nnetwork.pairs = 45 GB/s\n' >rate.ini
    fleet 4 2 rounds=9 host=2
    for edit in '[]' '[7, null]' 'map(del(.hosts))' 'map(del(.ranks))' 'map(.ranks = [-5, 1e9])' 'map(.value = 0)' 'map(.hosts[1] = .hosts[0])'; do
        plant fleet/network.json ".results[].pairs |= $edit" edited.json
        run -1 --separate-stderr flopmark check edited.json --contract rate.ini --json
        holds 'any(.findings[]; .cause == "contract")'
    done
}
