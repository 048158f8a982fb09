# Starts ranks on this host, for cluster.bats and analyzer_merge.bats.

# open_mpi N COMMAND...
open_mpi() {
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_oob_tcp_if_include=lo \
        OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 \
        mpirun.openmpi --host localhost --oversubscribe --bind-to none -np "$@" </dev/null
}

# mpich N COMMAND...
mpich() {
    UCX_TLS=self,sm mpirun.mpich -launcher fork -iface lo -np "$@" </dev/null
}

# task STEP RANK N COMMAND...: one task, with the variables that srun would give it.
task() {
    SLURM_JOB_ID=77 SLURM_STEP_ID=$1 SLURM_PROCID=$2 SLURM_STEP_NUM_TASKS=$3 "${@:4}"
}

# step STEP N COMMAND...: all its tasks at once, with {} standing for each one's rank. Fails if any
# does.
step() {
    local rank pid pids=() status=0 words=("${@:3}")
    for ((rank = 0; rank < $2; rank++)); do
        task "$1" "$rank" "$2" "${words[@]//\{\}/$rank}" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid" || status=$?
    done
    return "$status"
}
