#!/usr/bin/env bash
# Several ranks of one solve on a real card.
source tests/gpu/common.bash
linpack=(flopmark run linpack --repeat 1 --time 1s --variant native)
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1

# Processes take turns on the card, so a vote between them lasts milliseconds, and N must be small.
# on_grid RANKS GRID COMMUNICATOR ARGUMENT...
on_grid() {
    local ranks=$1 grid=$2 communicator=$3 launch=() rank
    shift 3
    for ((rank = 0; rank < ranks; rank++)); do
        # NCCL takes two ranks on one card only if it believes that they are on two hosts.
        launch+=(: -np 1 env NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1)
        [ "$communicator" != nccl ] || launch+=("NCCL_HOSTID=host$rank")
        launch+=(flopmark-mpi --grid "$grid" --repeat 1 --time 1s --json --out "$scratch" "$@")
    done
    timeout 200 mpirun --bind-to none "${launch[@]:1}" >"$scratch/record" &&
        jq -e --arg name "$communicator" \
            '.results | length > 0 and all(.status == "passed" and .communicator == $name)' "$scratch/record"
}

falls_back() {
    on_grid 2 1x2 mpi linpack --size 2001 --block 200 && grep -q NCCL "$scratch/record"
}

verdict "two logical devices" passes "${linpack[@]}" --device cuda:0+cuda:0 --size 3001
verdict "the CPU beside the card" passes "${linpack[@]}" --device cpu+cuda:0 --size 3001 --threads 2
verdict "the CPU above the card, with panels on the host" \
    passes "${linpack[@]}" --device cpu+cuda:0 --grid 2x1 --size 1001 --threads 2
verdict "four parts of the card choose a square grid" gives 0 \
    '.results | all(.status == "passed") and ([.[] | select(.shares).parameters.grid] == [[2, 2], [2, 2]])' \
    flopmark run linpack --repeat 1 --time 1s --variant native,emulated --device cuda:0/4 --size 5001
verdict "mixed precision on parts, at a size where cuBLAS would give the whole card clusters of 16" \
    passes flopmark run linpack-mxp --repeat 1 --time 1s --variant native --device cuda:0/4 --size 32768
verdict "mixed precision on parts, with a first block that takes in a last few columns" gives 0 \
    '.results | all(.status == "passed") and ([.[] | select(.shares).parameters.block] == [1152])' \
    flopmark run linpack-mxp --repeat 1 --time 1s --variant native --device cuda:0/4 --size 5121
verdict "votes in panels that are too tall for a strip" \
    env FLOPMARK_CUDA_SMS=1 "${BUILD:-build}/tests/conformance-lu_grid" cuda '*5003*'
if command -v mpirun flopmark-mpi | grep -c . | grep -q 2; then
    verdict "NCCL refuses two ranks on a card, and MPI takes over" falls_back
    verdict "a square of ranks through MPI" on_grid 4 2x2 mpi linpack --size 203 --block 32 --comm mpi
    verdict "MPI ranks agree on a wider first block" on_grid 2 2x1 mpi linpack-mxp --size 3073 --comm mpi
    if ldconfig -p | grep -q libnccl.so.2; then
        verdict "a square of ranks through NCCL" on_grid 4 2x2 nccl linpack linpack-mxp --size 203 --block 32
        verdict "the network through NCCL" on_grid 2 1x2 nccl network --size 1048576
    else
        skip "no NCCL"
    fi
else
    skip "no MPI"
fi
