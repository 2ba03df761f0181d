#!/usr/bin/env bats
load common

# gemm STATUS SETTINGS OPTION...: a short run on a fake GPU.
gemm() {
    run --separate-stderr "-$1" env FLOPMARK_FAKE="$2" flopmark run gemm --device fake:0 --time 300ms --json "${@:3}"
}

@test "every precision has a burst, a sustained and a vendor's rate, with each entry checked" {
    gemm 0 1 --size 48
    holds '[.results[] | [.variant, .parameters.mode]][:3] == [["native", "burst"], ["native", "sustained"], ["vendor", "sustained"]]'
    holds '[.results[].precision] | unique == ["bf16", "fp16", "fp32", "fp64", "fp8", "int8", "tf32"]'
    holds '.results | length == 21 and all(.status == "passed" and .check.entries == 2304 and .efficiency > 0)'
    holds '.results | all((.unit == "op/s") == (.precision == "int8") and (.counts_as_rmax | not))'
    holds '.results | all((.value * .seconds / (2 * 48 * 48 * 48) - 1 | fabs) < 1e-9)'
    holds '.results[1].versus_vendor.ratio > 0 and .results[1].product.layout == .results[2].product.layout'
}

@test "one wrong entry fails every precision, and gives no rate" {
    for fault in wrong nan; do
        gemm 1 "fault=$fault,at=multiply" --size 48 --variant vendor
        holds '.results | length == 7 and all(.status == "failed" and .value == null)'
        holds '.results | all(.reason | contains("wrong in 1 of 2304 entries: C(16, 24)"))'
    done
}

@test "the CPU runs FP64 and FP32 at any size, and says why not the rest" {
    run --separate-stderr -0 flopmark run gemm --device cpu --size 1,131 --variant vendor --time 300ms --json
    holds '[.results[] | select(.status == "passed") | .precision] == ["fp64", "fp64", "fp32", "fp32"]'
    holds '[.results[] | select(.status == "skipped") | .reason == "the CPU back end has no " + .precision + " GEMM"] | length > 4 and all'
}

@test "--block makes FP64 LINPACK's update" {
    gemm 0 1 --precision fp64 --size 90 --block 20
    holds '.results | all(.status == "passed" and .parameters.block == 20)'
    holds '.results | all(.product | .m == 90 and .n == 90 and .k == 20 and .layout == "NT" and .update)'
}

@test "emulated FP64 is labelled, has no efficiency, and has the vendor's beside it" {
    gemm 0 1 --precision fp64 --size 80 --variant native,emulated
    holds '.results[2] | .variant == "emulated" and .arithmetic == "emulated fp64" and .value > 0 and .efficiency == null'
    holds '.results[2] | .versus_native.error_ratio < 1 and .check.relative_error < 1e-16 and .warnings == []'
    holds '.results[3] | .variant == "vendor-emulated" and .status == "skipped"'
}

@test "emulation holds on badly scaled inputs with more moduli, and fails with too few" {
    gemm 0 1 --precision fp64 --size 80 --binades 16
    holds '.results[3] | .variant == "emulated" and .parameters.binades == 16 and .parameters.moduli == 18'
    holds '.results[3] | .versus_native.error_ratio < 1 and (.summary | test("relative error"))'
    gemm 1 1 --precision fp64 --size 80 --binades 16 --moduli 14 --variant native,emulated
    holds '[.results[:3][].status] == ["passed", "passed", "failed"] and (.results[2].hint | test("--moduli 18"))'
    run -0 env FLOPMARK_FAKE=1 flopmark run gemm --device fake:0 --precision fp64 --size 80 --binades 16 --time 1s
    contains "$output" "fake:0 skips gemm (vendor-emulated): "
    run -0 flopmark run gemm --device cpu --precision fp64 --size 80 --variant native,emulated,vendor-emulated --time 0.3s
    contains "$output" "cpu skips gemm (emulated, vendor-emulated): "
    run -2 flopmark run gemm --binades 25
    contains "$output" "--binades"
    run -2 flopmark run linpack --variant emulated --moduli 16
    contains "$output" "only gemm"
}

@test "under a watchdog, a long product is cut into short launches" {
    gemm 0 watchdog=1,flops=2e7,memory=2e9 --precision fp32 --size 128 --variant vendor --repeat 1
    holds '.results[0] | .status == "passed" and .product.launches > 1'
}

@test "a size that does not fit is refused, with the largest that does" {
    run -2 env FLOPMARK_FAKE=memory=240000 flopmark run gemm --device fake:0 --size 101
    contains "$output" "--size 100 or less"
    run -2 env FLOPMARK_FAKE=1 flopmark run gemm --device fake:0 --size 100 --block 300000
    contains "$output" "--block 262144 or less"
}

@test "the default size and a percentage go by the free memory" {
    gemm 0 memory=4e9,free=100000 --precision fp32 --variant vendor
    holds '.results[0].parameters.size == 64'
    gemm 0 memory=4e9,free=480000 --precision fp64 --variant vendor --size 50%
    holds '.results[0].parameters.size == 100'
}

@test "--full adds a sweep and LINPACK's update" {
    gemm 0 memory=3e6 --full --precision fp64 --variant native
    holds '.results | all(.status == "passed") and any(.parameters.mode == "sweep")'
    holds '.results[0] | .parameters.block == 2048 and .product.update'
}

@test "left to itself a GPU runs FP64 as LINPACK's update, and emulation on a square" {
    gemm 0 memory=3e6 --precision fp64 --variant vendor,emulated
    holds '[.results[:2][] | [.variant, .product.update]] == [["vendor", true], ["emulated", false]]'
}

@test "a CPU's FP64 is also measured in the shape of LINPACK's update, which is its ceiling" {
    run -0 --separate-stderr flopmark run gemm --device cpu --precision fp64 --time 0.5s --repeat 1 --json
    holds '[.results[] | select(.variant == "native" and .parameters.mode == "sustained") | .product.update] == [true, false]'
    holds '.results[0].parameters.block | . == 256 or . == 384'
}
