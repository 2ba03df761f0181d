# A real Slurm on the hosts of with-hosts, which also ends its daemons.
export SLURM_CONF=/run/slurm/slurm.conf PATH=$PATH:/usr/sbin

all_nodes_idle() {
    [ "$(sinfo --noheader --states idle --format %D)" = 4 ]
}

start_slurm() {
    local host
    # Without this, Open MPI 4.1 sometimes crashes in MPI_Init_thread under srun; see docs/guides/clusters.md.
    export OMPI_MCA_pmix_base_async_modex=1
    mkdir -p /run/slurm/{state,node{1..4}}
    echo CgroupPlugin=cgroup/v1 >/run/slurm/cgroup.conf # that of version 2 needs systemd
    cat >"$SLURM_CONF" <<END
ClusterName=flopmark
SlurmctldHost=login
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation=/run/slurm/state
SlurmctldPidFile=/run/slurm/pid
SlurmdSpoolDir=/run/slurm/%n
SlurmdPidFile=/run/slurm/%n/pid
TmpFS=/run/slurm/%n
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SchedulerParameters=batch_sched_delay=0
KillWait=2
NodeName=node[1-4] CPUs=$(nproc)
PartitionName=nodes Nodes=ALL Default=YES
END
    slurmctld -D >/run/slurm/login.log 2>&1 3>&- &
    for host in node{1..4}; do
        "$BATS_TEST_DIRNAME/on-host" "$host" exec slurmd -D >"/run/slurm/$host.log" 2>&1 3>&- &
    done
    eventually all_nodes_idle || { cat /run/slurm/*.log && false; }
}
