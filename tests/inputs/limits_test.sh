#!/bin/bash
# Past each limit of docs/limits.md, the command refuses with little memory and processor time.
source tests/inputs/support.sh

# A sanitizer needs terabytes of addresses, and ends a program whose allocation fails.
sanitized=$(ldd "$command" | grep -c 'lib[at]san' || true)
cap_mib=400
xla_like() (
  ((sanitized)) || ulimit -v $((cap_mib << 10)) -t 20
  exec "$command" "$@"
)

repeat() { awk -v count="$1" -v text="$2" 'BEGIN { for (i = 0; i < count; ++i) { line = text
  gsub(/@/, i, line); gsub(/\^/, i + 1, line); print line } }'; }

# every_command TEXT: each command that takes a module refuses the one on standard input.
mkdir case
echo '{"replicas": 1, "partitions": 1}' >case/case.json
every_command() {
  cat >case/module.hlo
  for verb in run check dump 'simulate --machine tpu-v4p'; do
    says 1 "$1" xla_like $verb case/module.hlo
  done
  says 1 "$1" xla_like test case
}
refuses() { says 1 "$1" xla_like check -; }

# Files.
truncate -s $(((1 << 30) + 1)) huge
for verb in run check dump 'simulate --machine tpu-v4p'; do
  says 1 'huge is over the limit of 1073741824 bytes' xla_like $verb huge
done
((sanitized)) || cap_mib=200 says 1 'out of memory while reading <stdin>' xla_like run - < <(yes)
cap_mib=1400 says 1 '<stdin> is over the limit of 1073741824 bytes' xla_like run - </dev/zero
echo 'e { x = f32[] parameter(0) }' >small.hlo
says 1 'over the limit of 16777216 bytes' xla_like simulate small.hlo --machine /dev/zero
mkdir big
cp small.hlo big/module.hlo
ln -s ../huge big/case.json
says 1 'case.json is over the limit of 1048576 bytes' xla_like test big
printf '\223NUMPY\2\0\377\377\377\377' >big/arg0.npy
says 1 'the limit is 1048576' xla_like run small.hlo --inputs big
says 1 'the limit is 1048576' xla_like fft big/arg0.npy out.npy

# Shapes and nesting.
echo "e { x = $(repeat 3000 '(')" | every_command 'nested more than 64 deep'
echo "e { x = $(repeat 3000 'abs(')" | refuses 'nested over 64 deep'
echo "e { x = f32[] constant($(repeat 3000 '{')" | refuses 'a value in the range of f32'
echo "e { x = f32[$(repeat 65 1,)] parameter(0) }" | refuses 'at most 64 dimensions'
echo 'e { x = f32[65536,65536,65536] parameter(0) }' | refuses '2^48 bytes'
echo 'e { x = f32[65536,65536] constant({{1}}) }' | refuses 'too little text'
doubled_tuple() { echo 'e { t0 = f32[] parameter(0)' && repeat "$1" 't^ = tuple(t@, t@)'; }
echo "$(doubled_tuple 60) }" | refuses '1000000 tuple elements'

# Calls, and what inlining them multiplies.
calls() { # DEPTH, the innermost computation's root, and what each of the others does.
  echo "f0 { x = f32[] parameter(0) $2 }"
  repeat "$1" "f^ { x = f32[] parameter(0) y = call(x), to_apply=f@ $3 }"
}
twice='z = call(y), to_apply=f@'
calls 1000 '' '' | refuses 'nested at most 256 deep'
calls 60 '' "$twice" | every_command 'at most 10000000 instructions'
calls 15 "t = tuple($(repeat 10000 x,)) y = abs(x)" "$twice" | refuses 'at most 50000000 operands'
echo "$(doubled_tuple 18) $(repeat 1000 'b@ = opt-barrier(t18)') }" | refuses '50000000 operands'
calls 15 "$(printf 'y%0100000d' 0) = abs(x)" "$twice" | refuses '1073741824 bytes of names'

# Ranks.
echo "HloModule m, replica_count=1048577 $(<small.hlo)" | every_command 'from 1 to 1048576'
says 1 '1 to 1048576 devices' xla_like check small.hlo --num_replicas 65536 --num_partitions 65536
says 1 'runs 1 to 1024' xla_like run small.hlo --num_replicas 1025
says 1 'runs 1 to 1024' xla_like bench --ranks 1000000000
says 1 'runs 1 to 1024' xla_like fft --shape 64x64 --ranks 1025
says 1 'too many devices' xla_like simulate small.hlo --machine tpu-v4p --topology 65536x65536
echo "HloModule m, replica_count=1024, num_partitions=1024 e { y0 = f32[] parameter(0)
  $(repeat 100 'y^ = collective-permute(y@), source_target_pairs={{0,@}}') }" |
  refuses 'at most 67108864 devices'
echo "e { y0 = f32[] parameter(0)
  $(repeat 100 'y^ = collective-broadcast(y@), replica_groups=[1,1048576/*@*/]<=[1048576]') }" |
  refuses 'more than 16777216 ids'

# Memory.
echo 'e { x = f32[4194304,4194304] parameter(0) y = sine(x) }' | tee case/module.hlo >vast.hlo
says 0 'Planned peak memory: 128.0 TiB' xla_like check vast.hlo
says 1 'GiB of memory' xla_like run vast.hlo
says 1 'GiB of memory' xla_like test case
says 1 'memory' xla_like fft --shape 1048576x1048576
says 1 'memory' xla_like bench --bytes 1000GiB
echo "e { y0 = s8[281474976710656] parameter(0)
  $(repeat 5000 'y^ = opt-barrier(not(y@))') }" >endless.hlo
says 1 'exceed 2^60 bytes' xla_like check endless.hlo --no_optimize
((sanitized)) && exit
# These are within the limits, but not within the cap.
echo 'e { x = f32[16384,8192] parameter(0) y = sine(x) }' >large.hlo
for backend in threads shm tcp gloo; do
  says 1 'memory' xla_like run large.hlo --backend $backend --num_replicas 2
  says 0 'Ran on 2 ranks' xla_like run small.hlo --backend $backend --num_replicas 2
done
cap_mib=100 says 1 'ulimit -v' xla_like run small.hlo --backend tcp --num_replicas 2
says 1 'memory' xla_like fft --shape 8192x8192 --ranks 1
says 1 'memory' xla_like bench --bytes 1GiB
echo 'e { x = c64[100000007] parameter(0) y = fft(x), fft_type=FFT, fft_length={100000007} }' |
  refuses 'out of memory'
calls 20 'y = sine(x)' "$twice" | cap_mib=200 refuses 'out of memory'
