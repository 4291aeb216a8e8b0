#!/bin/bash
# Runs a job under each launcher named, on one test host and on two, and checks the results.
#
#   bazel build //xla_like //tests/hosts:with_hosts
#   sudo tests/clusters/launchers.sh mpich openmpi slurm torchrun kubernetes
#
# It needs Debian's mpich, slurmctld, slurmd and slurm-client. OPENMPI_MPIRUN and TORCHRUN say where
# those two are. All runs in namespaces of its own, and ends with this script.
set -euo pipefail

if [[ -z ${XLA_LIKE_HOSTS:-} ]]; then
  bin=$PWD/$([[ -d bazel-bin ]] && echo bazel-bin || echo .)
  export XLA_LIKE=$bin/xla_like/xla_like
  exec unshare --mount --uts --pid --fork --mount-proc --kill-child "$bin/tests/hosts/with_hosts" "$0" "$@"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
token=$XLA_LIKE_TOKEN
unset XLA_LIKE_TOKEN
run=("$XLA_LIKE" run "$PWD/examples/all_reduce.hlo" --timeout 60s --outputs "$work/out")

cat >"$work/hosts" <<END
127.0.0.1 localhost
10.77.0.1 job-0.pods.default.svc.cluster.local job-0
10.77.0.2 job-1.pods.default.svc.cluster.local job-1
END
mount --bind "$work/hosts" /etc/hosts

# `on job-I COMMAND...` is also a stand-in for ssh.
cat >"$work/on" <<'END'
#!/bin/bash
while [[ $1 == -* ]]; do shift; done
read -ra networks <<<"$XLA_LIKE_HOSTS"
name=${1%%.*}
shift
(($# == 1)) || [[ $0 == */ssh ]] && set -- sh -c "$*"
exec nsenter --net="${networks[${name#job-}]}" unshare --uts sh -c 'hostname "$0" && exec "$@"' "$name" "$@"
END
chmod +x "$work/on"
ln -s on "$work/ssh"
on() { timeout 120 "$work/on" "$@"; }

"${run[@]}" >/dev/null
mv "$work/out/out0.npy" "$work/expected.npy"

sent_by_second_host() { on job-1 awk '$1 == "eth0:" { print $10 }' /proc/net/dev; }
sent=0

# Each of the tasks must have written its own ranks' results, which are all alike, and data must have
# crossed the network just if there were two hosts.
check() {
  local launcher=$1 tasks=$2 hosts=$3 bytes=$((4 / $2 << 20)) before=$sent
  sent=$(sent_by_second_host)
  (((sent - before > 500000) == (hosts == 2))) || { echo "FAIL $launcher: not on $hosts host(s)" && exit 1; }
  for ((task = 0; task < tasks; ++task)); do
    cmp <(tail -c +129 "$work/out/task$task/out0.npy") <(tail -c $bytes "$work/expected.npy")
  done
  rm -r "$work/out"
  echo "PASS $launcher on $hosts host(s)"
}

# Runs the command on both hosts at once, with {} replaced by the host's number.
on_both() {
  on job-1 "${@//\{\}/1}" &
  on job-0 "${@//\{\}/0}"
  wait $!
}

try_mpich() {
  on job-0 mpirun.mpich -np 4 "${run[@]}"
  check "MPICH" 4 1
  XLA_LIKE_TOKEN=$token on job-0 mpirun.mpich -launcher ssh -launcher-exec "$work/ssh" \
    -hosts job-0:1,job-1:3 -np 4 "${run[@]}" --address job-0:7000
  check "MPICH" 4 2
}

try_openmpi() {
  local mpirun=("${OPENMPI_MPIRUN:-mpirun.openmpi}" --allow-run-as-root --map-by node:OVERSUBSCRIBE -np 4)
  on job-0 "${mpirun[@]}" "${run[@]}"
  check "Open MPI" 4 1
  XLA_LIKE_TOKEN=$token on job-0 "${mpirun[@]}" --mca plm_rsh_agent "$work/ssh" \
    --host job-0:2,job-1:2 -x XLA_LIKE_TOKEN "${run[@]}" --address job-0:7000
  check "Open MPI" 4 2
}

try_slurm() {
  export SLURM_CONF=$work/slurm.conf
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=job-0
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool-%n
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd-%n.pid
NodeName=job-[0-1] CPUs=1
PartitionName=all Nodes=ALL Default=YES
END
  echo CgroupPlugin=cgroup/v1 >"$work/cgroup.conf"
  on job-0 /usr/sbin/slurmctld -D &>"$work/slurmctld.log" &
  for node in job-0 job-1; do on $node /usr/sbin/slurmd -D -N $node &>"$work/$node.log" & done
  on job-0 srun --overcommit --nodes 1 --ntasks 4 "${run[@]}"
  check "Slurm" 4 1
  XLA_LIKE_TOKEN=$token on job-0 srun --overcommit --nodes 2 --ntasks 4 "${run[@]}"
  check "Slurm" 4 2
}

try_torchrun() {
  local torchrun=("${TORCHRUN:-torchrun}" --no-python)
  on job-0 "${torchrun[@]}" --standalone --nproc-per-node 4 "${run[@]}"
  check "torchrun" 4 1
  XLA_LIKE_TOKEN=$token on_both "${torchrun[@]}" --nnodes 2 --node-rank {} --nproc-per-node 2 \
    --master-addr job-0 "${run[@]}"
  check "torchrun" 4 2
}

# No cluster runs: the hosts have the names and the variable that an indexed Job's pods have.
try_kubernetes() {
  XLA_LIKE_TOKEN=$token on_both env JOB_COMPLETION_INDEX={} "${run[@]}" --num_nodes 2
  check "an indexed Job's environment" 2 2
}

for launcher; do "try_$launcher"; done
