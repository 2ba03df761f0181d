#!/usr/bin/env bash
# LINPACK on a real card, through the command line.
source tests/gpu/common.bash
linpack=(flopmark run linpack --repeat 1 --time 1s)

verdict "any size, in every variant" \
    passes "${linpack[@]}" --device cuda:0 --size 1,2,33,1025,5003 --variant native,vendor,emulated
verdict "an odd block size" passes "${linpack[@]}" --device cuda:0 --size 1201 --block 37 --variant native
verdict "a block wider than the matrix" passes "${linpack[@]}" --device cuda:0 --size 700 --block 4096 --variant native
verdict "blocks so wide that U is packed, or solved for in emulation" \
    passes "${linpack[@]}" --device cuda:0 --size 18001 --block 4000 --variant native,emulated
verdict "the norms are HPL's" gives 0 \
    '.results | length == 2 and all(.check | (.norm_a - 28.570778 | fabs) < 1e-6 and (.norm_x - 2.775421 | fabs) < 1e-6)' \
    "${linpack[@]}" --device cuda:0 --size 100 --variant native,vendor
verdict "90% of a capped memory, with little workspace" gives 0 \
    '.results[0] | .status == "passed" and .memory_bytes <= 1.08 * 8 * .parameters.size * .parameters.size' \
    "${linpack[@]}" --device cuda:0 --size 90% --device-memory 2GB --variant native
verdict "a matrix larger than the memory is streamed" gives 0 \
    '.results[0] | .status == "passed" and .parameters.streamed_columns > 0' \
    "${linpack[@]}" --device cuda:0 --size 9001 --device-memory 400MB --variant native
verdict "as a small display card" passes env FLOPMARK_CUDA_SMS=2 FLOPMARK_CUDA_WATCHDOG=1 \
    "${linpack[@]}" --device cuda:0 --size 4500 --variant native,emulated
