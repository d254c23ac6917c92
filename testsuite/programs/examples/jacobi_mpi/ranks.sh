#!/bin/sh
# All ranks are on this machine, and talk through shared memory. Each writes its own trace.
set -eu
export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export FERRY_SIM_DEVICES=2 FERRY_TRACE=trace.json
for ranks in 1 2 4; do
    rm -f trace*.json
    mpirun.openmpi --oversubscribe --bind-to none -n $ranks ./jacobi 53 20
    traces=$(find . -name 'trace*.json' -size +0 | wc -l)
    [ "$traces" = $ranks ] || { echo "$ranks ranks wrote $traces traces" >&2; exit 1; }
done
