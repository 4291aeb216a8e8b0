#!/bin/bash
# The command on files as people save them.
source tests/inputs/support.sh

cat >clean.hlo <<'END'
HloModule m, replica_count=2
sum {
  a = s16[] parameter(0)
  b = s16[] parameter(1)
  ROOT c = s16[] add(a, b)
}
ENTRY main {
  x = s16[2,2] parameter(0)
  ROOT y = s16[2,2] all-reduce(x), to_apply=sum, metadata={op_name="Σ/模型" source_file="模型 é.py" source_line=7}
}
END
# A byte-order mark, tabs, comments and Windows line ends.
as_saved() { printf '\357\273\277' && sed "s|^  |\t|; s|\$|$1\r|"; }
as_saved ' /* é */ // Σ' <clean.hlo >'my module.hlo'
tr '\n' '\r' <clean.hlo >mac.hlo

# [[1, 2], [3, 4]], once for both ranks, and then once for each.
mkdir 'my case'
for version in 1 2 3; do
  for form in "< False (2,2) \1\0\2\0\3\0\4\0" "> False (2,2) \0\1\0\2\0\3\0\4" \
    "< True (2,2) \1\0\3\0\2\0\4\0" "> True (2,2,2) \0\1\0\1\0\3\0\3\0\2\0\2\0\4\0\4"; do
    read -r order fortran shape data <<<"$form"
    npy $version "{'descr': '${order}i2', 'fortran_order': $fortran, 'shape': $shape}" "$data" \
      >'my case/arg0.npy'
    says 0 'ranks 0-1: 2, 4, 6, 8' xla_like run 'my module.hlo' --inputs 'my case'
    [[ $shape == "(2,2)" ]] || continue
    xla_like fft 'my case/arg0.npy' 'the spectrum.npy' --ranks 2 >/dev/null
    says 0 '10 0 -2 0 -4 0 0 0' sed 's/-0/0/g' <<<"$(od -An -j128 -tf8 'the spectrum.npy' | xargs)"
  done
done
says 0 'ranks 0-1: 2, 4, 6, 8' xla_like run mac.hlo --inputs 'my case'
cat 'my module.hlo' | says 0 'ranks 0-1: 2, 4, 6, 8' xla_like run - --inputs 'my case'
says 0 'ranks 0-1: 2, 4, 6, 8' xla_like run <(cat clean.hlo) --inputs 'my case'

xla_like run clean.hlo --inputs 'my case' --outputs 'my case' --trace 'my trace.json' >/dev/null
says 0 all-reduce python3 -m json.tool 'my trace.json'
cp 'my module.hlo' 'my case/module.hlo'
printf '{\n  "replicas": 2,\n  "partitions": 1,\n  "about": "é"\n}\n' | as_saved '' >'my case/case.json'
says 0 '1 passed, 0 failed' xla_like test 'my case'

machine=$TEST_SRCDIR/$TEST_WORKSPACE/simulator/machine/built_in/tpu-v4p.textproto
as_saved ' # é' <"$machine" >'my machine'
tr '\n' '\r' <"$machine" >'mac machine'
prediction=$(xla_like simulate clean.hlo --machine "$machine" --json)
for saved in 'my machine' 'mac machine'; do
  says 0 "$prediction" xla_like simulate 'my module.hlo' --machine "$saved" --json
done

# Names come out as they went in, and bytes that are not UTF-8 leave the JSON valid.
as_json() { xla_like "$@" --json 2>/dev/null | python3 -X utf8 -m json.tool --no-ensure-ascii || true; }
says 0 'op_name="Σ/模型"' xla_like dump 'my module.hlo' --show hlo
says 0 'Σ/模型' as_json dump 'my module.hlo'
sed 's/all-reduce(x)/all-reduce(z)/' 'my module.hlo' >é.hlo
says 1 'é.hlo:9:31: all-reduce "y"' xla_like check é.hlo
says 1 '模型 é.py' xla_like check é.hlo
says 0 '模型 é.py' as_json check é.hlo
sed 's/é/\xe9/' é.hlo >latin1.hlo
says 0 '模型 �.py' as_json check latin1.hlo

# The ranks take different branches. The report cuts a long path, but not within a character.
source="dimensions={0}, metadata={source_file=\"$(printf '模型%.0s' {1..40})xy.py\" source_line=7}"
cat >astray.hlo <<END
HloModule m, replica_count=2
a { x = s32[1] parameter(0) y = s32[2] all-gather(x), $source }
b { x = s32[1] parameter(0) y = s32[2] concatenate(x, x), dimensions={0} }
e { x = s32[1] parameter(0) y = conditional(s32[] reshape(x), x, x), branch_computations={a, b}
    z = s32[4] all-gather(y), $source }
END
mkdir branches
npy 1 "{'descr': '<i4', 'fortran_order': False, 'shape': (2, 1)}" '\0\0\0\0\1\0\0\0' >branches/arg0.npy
report=$(as_json run astray.hlo --inputs branches --backend threads)
[[ $report == *'模型xy.py:7, astray.hlo'* && $report != *�* ]] || says 0 'whole names' echo "$report"

gzip -k clean.hlo
echo 'module @jit_f attributes {mhlo.num_partitions = 2 : i32} {}' >step.mlir
echo 'e { x = f32[8] parameter(0), sharding={devices=[2]<=[2]} y = abs(x) }' >global.hlo
for verb in run check dump 'simulate --machine tpu-v4p'; do
  says 1 'compressed with gzip' xla_like $verb clean.hlo.gz
  says 1 "NumPy's .npy format" xla_like $verb 'my case/arg0.npy'
  says 1 'found StableHLO (MLIR). In JAX, save' xla_like $verb - <step.mlir
  says 1 'not yet partitioned' xla_like $verb global.hlo
done
npy 1 "{'descr': '<f4', 'fortran_order': False, 'shape': (-2,)}" '' >negative.npy
says 1 'no negative size' xla_like fft negative.npy out.npy
