#!/usr/bin/env bats
# Machines that users have, described through the stand-ins. Above each is where its figures come from:
# a "dump" is a program's output on such a machine, and "assumed" marks what no dump was found for, which is
# recalled from data sheets or made up to be typical.
# The FMA loop's rates are the peak's own, unless a dump is named for them.
# bats file_tags=slow
load common
load hosts
load running

# host_memory KB [AVAILABLE_KB]
host_memory() {
    system_file /proc/meminfo "MemTotal: $1 kB" "MemAvailable: ${2:-$(($1 * 95 / 100))} kB"
}

# describe [OPTION...]: keeps what `info` says in info.json. Nothing in it may be a warning.
describe() {
    FLOPMARK_BACKENDS=cpu${FLOPMARK_FAKE:+,fake} flopmark info --json "$@" >info.json
    holds '[.devices[].warnings[]] == [] and .unavailable == []' info.json
}

# near DEVICE PATH VALUE: within 1%.
near() {
    holds "[.devices[] | select(.id == \"$1\") | $2 / $3 - 1 | fabs] | length > 0 and max < 0.01" info.json
}

# peak DEVICE PRECISION UNIT FLOPS
peak() {
    near "$1" "(.peaks[] | select(.precision == \"$2\" and .unit == \"$3\") | .flops)" "$4"
}

# fills DEVICE BYTES: the largest LINPACK that the device admits takes from 85% to all of that memory.
fills() {
    run -2 flopmark run linpack --device "$1" --variant native --size 2000000
    [[ $output =~ fits\ is\ --size\ ([0-9]+) ]] || contains "$output" "the largest that fits"
    holds "8 * . * . / $2 | . > 0.85 and . <= 1" <(echo "${BASH_REMATCH[1]}")
}

# run_and_check: a short run without --device, and check's verdicts on it. The stand-in's speed is that of the
# test machine, and it is done before a sensor is read, so the rates and the links under load are filled in.
run_and_check() {
    flopmark run fma --precision fp64 --repeat 1 --time 0.05s --json >run.json
    jq '.devices[0].pcie as $link | .results |= map(select(.status == "passed") | .value = 0.9 * .peak |
        .samples = [.value] | .efficiency = 0.9 | .peak_observed = null | .efficiency_observed = null |
        .conditions[0] += {pcie_generation: $link.generation, pcie_lanes: $link.lanes})' run.json >filled.json
    run flopmark check filled.json --json
}

# runs_clean DEVICE...: the run takes these GPUs and warns of nothing, and check finds nothing.
runs_clean() {
    run_and_check
    holds '.findings == []'
    holds "[.results[].device] | unique | join(\" \") == \"$*\"" filled.json
    holds '[.results[] | .warnings[], .shared[]] == []' run.json
}

# GPU: a deviceQuery dump in a public repository (search GitHub for its 8585216000 bytes); 11.61 TFLOP/s is
# from cputronic.com. CPU: hwloc's dump tests/hwloc/x86/Intel-RaptorLake-Corei7-1370P.output. Assumed: the
# CPU's base clocks, the memory, the power limits, and a card that states x16 in an x8 slot.
@test "a laptop with an RTX 4060 on x8" {
    x86_cpu 1 14 6 GenuineIntel 6 186 '13th Gen Intel(R) Core(TM) i7-1370P'
    host_memory 16000000
    system_file /sys/devices/cpu_atom/cpus 6-13
    cpu_files cpufreq/base_frequency 1900000 {0..5} {14..19}
    cpu_files cpufreq/base_frequency 1400000 {6..13}
    pci_folder 0000:00:01.0 16.0 8
    pci_folder 0000:00:01.0/0000:10:00.0 16.0 16
    FLOPMARK_FAKE='name=NVIDIA GeForce RTX 4060 Laptop GPU,capability=8.9,cores=24,clock=1.89e9,ratio=64,bus=128'
    FLOPMARK_FAKE+=,memory_clock=8.001e9,memory=8585216000,watchdog=1,fma64=181e9,fma32=11.6e12
    fake_nvml mhz=1890,generation=4,lanes=8,max_generation=4,limit=80,default_limit=80,max_limit=115
    describe
    peak cpu fp64 vector 272e9
    holds '.devices[0] | .threads == 14 and [.core_kinds[].cores] == [6, 8]' info.json
    peak fake:0 fp32 vector 11.61e12
    near fake:0 .bandwidth.bytes_per_second 256e9
    near fake:0 .pcie.bytes_per_second 15.75e9
    fills fake:0 '(8585216000 - 1073741824)'
    runs_clean fake:0

    fake_nvml mhz=1890,generation=4,lanes=4,max_generation=4
    run_and_check
    holds '[.findings[].cause] == ["pcie_link"]'
}

# GPU: the clpeak dump in krrishnarraj/clpeak#104, with its rates, at the data sheet's 1695 MHz. Its x8 slot:
# the lspci dump in noonghunna/club-3090#1095. Assumed: the CPU, from its data sheet, the driver's ratio of 32,
# the boost clock that the dump's rate implies, and a remote desktop's idle process.
@test "a desktop with an RTX 3090 and a display" {
    x86_cpu 1 16 16 AuthenticAMD 25 33 'AMD Ryzen 9 5950X 16-Core Processor'
    host_memory 65000000
    cpu_files acpi_cppc/nominal_freq 3400 {0..31}
    pci_folder 0000:00:03.2 16.0 8
    pci_folder 0000:00:03.2/0000:10:00.0 16.0 16
    FLOPMARK_FAKE='name=NVIDIA GeForce RTX 3090,capability=8.6,cores=82,clock=1.695e9,ratio=32,bus=384'
    FLOPMARK_FAKE+=,memory_clock=9.751e9,memory=25.4e9,watchdog=1,fma64=635.4e9,fma32=35.98e12
    local card=mhz=1950,max_mhz=2100,generation=4,lanes=8,max_generation=4,limit=350,default_limit=350,processes=1
    fake_nvml "$card,busy=4"
    describe
    peak cpu fp64 vector 870.4e9
    peak fake:0 fp64 vector 0.556e12
    peak fake:0 fp32 vector 35.6e12
    near fake:0 .bandwidth.bytes_per_second 936e9
    fills fake:0 '(25.4e9 - 1073741824)'
    runs_clean fake:0

    fake_nvml "$card,busy=98"
    run flopmark run fma --time 0.1s
    contains "$output" 'fake:0 is busy'
}

# The node: hpc.fau.de's page on its cluster Alex. GPUs: the deviceQuery dumps in
# bottlerocket-os/bottlerocket#3873 and samridh-dev/votess#10. Assumed: the CPUs' boost clock, and NVML.
@test "an HGX node with eight A100s and two EPYCs" {
    x86_cpu 2 64 64 AuthenticAMD 25 1 'AMD EPYC 7713 64-Core Processor'
    host_memory 1056000000
    cpu_files acpi_cppc/nominal_freq 2000 {0..255}
    cpu_files cpufreq/cpuinfo_max_freq 3675000 {0..255}
    FLOPMARK_FAKE='count=8,name=NVIDIA A100-SXM4-40GB,capability=8.0,cores=108,clock=1.41e9,bus=5120'
    FLOPMARK_FAKE+=,memory_clock=1.215e9,memory=42298834944,fma64=9.7e12,tensor64=19.4e12,fma32=19.4e12
    fake_nvml "$(printf 'mhz=1410,generation=4,max_generation=4,nvlinks=12,limit=400,default_limit=400;%.0s' {1..8})"
    describe
    peak cpu fp64 vector 4.096e12
    holds '.devices[0] | .threads == 128 and .numa_nodes == [0, 1] and .highest_clock_hz == 3675e6' info.json
    peak fake:7 fp64 vector 9.746e12
    peak fake:7 fp64 tensor 19.5e12
    near fake:7 .bandwidth.bytes_per_second 1555e9
    fills fake:7 42298834944
    runs_clean fake:{0..7}
}

# The slice: the nvidia-smi dump in NVIDIA/gpu-operator#1351. Assumed: the clock, and the whole card's
# 37 TFLOP/s on 148 SMs, as in hosts/machines/b200.ini. A neighbouring slice keeps the board busy.
@test "a MIG slice of a B200" {
    host_memory 230000000
    FLOPMARK_FAKE='name=NVIDIA B200 MIG 1g.23gb,capability=10.0,cores=18,clock=1.965e9,memory=22011707392'
    FLOPMARK_FAKE+=,uuid=MIG-5a1ce000-0000-0000-0000-000000000000,fma64=4.5e12,fma32=9e12
    fake_nvml mig=1,mhz=1965,processes=3,limit=1000,default_limit=1000
    describe --device fake
    peak fake:0 fp64 vector '(37.2e12 * 18 / 148)'
    holds '.devices[0].mig' info.json
    fills fake:0 22011707392
    runs_clean fake:0
}

# The NUMA nodes: the lscpu dump in bytedance/xpu-perf#129. The CPU's clock: bsc.es's page on its Grace nodes.
# Assumed: the GPU, which the data sheet rates as an H100 SXM, the sizes of the memories, and the narrow PCIe
# link beside the NVLink that carries the data.
@test "a GH200" {
    fake_topology 1 72 0 CPUImplementer=0x41 CPUPart=0xd4f
    host_memory 600000000 590000000
    system_file /sys/devices/system/node/node0/cpulist 0-71
    system_file /sys/devices/system/node/node1/cpulist ''
    system_file /sys/devices/system/node/node1/meminfo 'Node 1 MemTotal: 100000000 kB' \
        'Node 1 MemFree: 90000000 kB' 'Node 1 Inactive(file): 10000000 kB'
    cpu_files acpi_cppc/nominal_freq 3100 {0..71}
    FLOPMARK_FAKE='name=NVIDIA GH200 480GB,cores=132,clock=1.98e9,bus=6144,memory_clock=2.619e9,memory=102e9'
    FLOPMARK_FAKE+=,fma64=33.4e12,tensor64=66e12,fma32=66e12
    fake_nvml mhz=1980,generation=4,lanes=1,limit=900,default_limit=900
    describe
    peak cpu fp64 vector 3.571e12
    near cpu .memory_bytes 512e9
    near cpu .usable_memory_bytes 501.76e9
    peak fake:0 fp64 tensor 66.9e12
    holds '.devices[1] | .host_link == "NVLink" and .pcie.lanes == null' info.json
    fills fake:0 102e9
    runs_clean fake:0
}

# GPU: a deviceQuery dump in a public repository (search GitHub for 'Device 0: "NVIDIA GB10"'). Memory and
# cores: the dumps in open-mpi/hwloc#766 and canonical/inference-snaps#143. 273 GB/s is the data sheet's.
# Assumed: the cores' clocks and order, and NVML's PCIe link.
@test "a DGX Spark" {
    fake_topology 1 20 0 CPUImplementer=0x41 CPUPart=0xd87
    host_memory 125443040 118000000
    cpu_files regs/identification/midr_el1 0x00000000410fd871 {0..4} {10..14}
    cpu_files regs/identification/midr_el1 0x00000000410fd851 {5..9} {15..19}
    cpu_files cpufreq/cpuinfo_max_freq 2808000 {0..4} {10..14}
    cpu_files cpufreq/cpuinfo_max_freq 3900000 {5..9} {15..19}
    FLOPMARK_FAKE='name=NVIDIA GB10,capability=12.1,cores=48,clock=2.418e9,ratio=64,bus=256,memory_clock=8.533e9'
    FLOPMARK_FAKE+=,memory=128523960320,integrated=1,fma64=464e9,fma32=29.7e12
    fake_nvml mhz=2418,generation=1,lanes=1,limit=-1,default_limit=-1,max_limit=-1
    describe
    peak cpu fp64 vector '(10 * 24 * 3.9e9 + 10 * 8 * 2.808e9)'
    holds '[.devices[0].core_kinds[].name] == ["Cortex-X925", "Cortex-A725"]' info.json
    peak fake:0 fp32 vector 29.7e12
    near fake:0 .bandwidth.bytes_per_second 273e9
    fills fake:0 '(118000000 * 1024)'
    runs_clean fake:0
}

# The card and its 420 W: the nvidia-smi dump in NVIDIA's forum thread 265973. Assumed: the rest, as for the
# desktop. The kernel sees no slot, and NVML lists no processes.
@test "WSL2" {
    host_memory 32000000
    system_file /proc/cpuinfo 'flags : fpu hypervisor'
    system_file /proc/sys/kernel/osrelease 5.15.167.4-microsoft-standard-WSL2
    FLOPMARK_FAKE='name=NVIDIA GeForce RTX 3090,capability=8.6,cores=82,clock=1.695e9,ratio=32,bus=384'
    FLOPMARK_FAKE+=,memory_clock=9.751e9,memory=25769803776,watchdog=1,fma64=635.4e9,fma32=35.98e12
    fake_nvml mhz=1950,max_mhz=2100,generation=4,lanes=8,max_generation=4,limit=420,default_limit=420,processes=-1
    describe --device fake
    peak fake:0 fp64 vector 0.556e12
    near fake:0 .pcie.bytes_per_second 15.75e9
    fills fake:0 '(25769803776 - 1073741824)'
    runs_clean fake:0
}

# The addresses: the rocm-smi dump in ROCm/clr#106. Assumed: the rest, from AMD's data sheet, which gives
# 61.3 and 122.6 TFLOP/s and 5.3 TB/s.
@test "a node with four MI300As" {
    host_memory 526000000
    local domain card='name=AMD Instinct MI300A (gfx942),capability=0,cores=228,clock=2.1e9,memory=137438953472'
    card+=,pci=0000:02:00.0,integrated=1,fma64=61e12,fma32=122e12
    for domain in 0 1 2 3; do
        system_file "/sys/bus/pci/devices/000$domain:02:00.0/hwmon/hwmon$domain/power1_input" 550000000
    done
    FLOPMARK_FAKE=count=4,$card
    describe --device fake
    peak fake:3 fp64 vector 61.3e12
    peak fake:3 fp64 tensor 122.6e12
    near fake:3 .bandwidth.bytes_per_second 5.3e12
    holds '[.devices[] | .same_as, .pci_address] | length == 8 and unique == [null]' info.json
    fills fake:3 137438953472
    runs_clean fake:{0..3}
    holds 'all(.results[] | select(.status == "passed"); .power.reason | contains("no PCI address"))' run.json

    mkdir "$FLOPMARK_SYSROOT"/sys/bus/pci/devices/000{0..3}:02:00.0/drm
    FLOPMARK_FAKE=$card describe --device fake # as a rank sees it that is given one GPU
    holds '.devices[0].pci_address == null' info.json
}

# cpu_checks_clean: check finds nothing wrong with an FMA loop at the peak of the CPU in info.json.
cpu_checks_clean() {
    jq --slurpfile info info.json '$info[0].devices[0] as $cpu | .devices = [$cpu] | .host = $info[0].host |
        .results |= [first(.[] | select(.benchmark == "fma")) | .device = "cpu" | .conditions = [] |
            .peak = $cpu.peaks[0].flops | .peak_observed = .peak | .value = 0.95 * .peak | .samples = [.value] |
            .efficiency = 0.95 | .efficiency_observed = 0.95]' "$DATA/run-format-1.json" >healthy.json
    run -0 flopmark check healthy.json --json
    holds '.findings == [] and (.verdicts | length) == 1'
}

# The table of processors in aws/aws-graviton-getting-started; no dump. The machine states no clock, and a
# topology file cannot be timed, so a machine file gives the 2.6 GHz that the real one would measure.
@test "a Graviton3" {
    fake_topology 1 64 0 CPUImplementer=0x41 CPUPart=0xd40
    host_memory 130000000
    FLOPMARK_FAKE=
    describe
    holds '.devices[0] | .threads == 64 and .peaks[0].flops == null and (.peak_hint | contains("clock"))' info.json
    printf '[cpu]\nclock = 2.6 GHz\n' >clock.ini
    describe --machine clock.ini
    peak cpu fp64 vector 2.662e12
    near cpu .usable_memory_bytes 126.5e9
    cpu_checks_clean
}

# All from the record results/reference/h200-suite.json, whose measured clock a machine file gives here.
# Assumed: a bridge that the hypervisor makes up.
@test "a cloud VM with an H200" {
    x86_cpu 1 16 0 GenuineIntel 6 207 'Intel(R) Xeon(R) Processor'
    host_memory 131961324
    system_file /proc/cpuinfo 'flags : fpu hypervisor'
    pci_folder 0000:00:06.0 2.5 1
    pci_folder 0000:00:06.0/0000:10:00.0 32.0 16
    FLOPMARK_FAKE='name=NVIDIA H200,cores=132,clock=1.98e9,bus=6016,memory_clock=3.201e9,memory=150109880320'
    FLOPMARK_FAKE+=,fma64=33.4e12,tensor64=65.8e12,fma32=66.3e12
    fake_nvml mhz=1980
    printf '[cpu]\nclock = 2.597 GHz\n' >clock.ini
    describe --machine clock.ini
    peak cpu fp64 vector 1.330e12
    peak fake:0 fp64 tensor 66.9e12
    near fake:0 .bandwidth.bytes_per_second 4.8e12
    near fake:0 .pcie.bytes_per_second 63e9
    cpu_checks_clean
    fills fake:0 150109880320
    runs_clean fake:0
}
