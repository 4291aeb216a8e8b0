#!/bin/bash
# The bundle's script, on programs that pass, fail, hang and are missing.
set -euo pipefail
bundle=$TEST_TMPDIR/bundle
mkdir -p "$bundle/bin"
cp tools/gpu_bundle/run "$bundle"
cd "$bundle"

program() { printf '#!/bin/bash\n%s\n' "$2" >"bin/$1" && chmod +x "bin/$1"; }
tests() {
  program "$1" "case \$* in
    *list_tests*) printf 'Suite.\n'; printf '  %s\n' ${*:2} ;;
    *Hangs) sleep 600 & echo \$! >sleeper; wait ;;
    *Fails) exit 1 ;;
  esac"
}
expect() { grep -qF -- "$1" output || { cat output && echo "expected: $1" && exit 1; }; }
fails() { ! ./run "$@" >output || { echo "run $* succeeded" && exit 1; }; }

program kernel_speed 'echo a table'
tests a_test_on_gpu Passes
./run tests kernels >output
expect "tests: passed"
expect "1 of 1 commands passed"
expect "a table"

tests a_test_on_gpu Passes Fails
fails tests conformance corpus overhead
expect "tests: failed"
expect "failed: 2 bin/a_test_on_gpu --gtest_filter=Suite.Fails"
expect "conformance: failed"
expect "corpus: not finished"
expect "overhead: failed"

tests a_test_on_gpu Hangs
LIMIT=3 fails tests
expect "tests: not finished"
if [[ -s sleeper ]]; then
  expect "not finished: 1 bin/a_test_on_gpu --gtest_filter=Suite.Hangs"
  # It may be a zombie, or still on its way out.
  timeout 30 bash -c "while grep -qs '^State:.[RSD]' /proc/$(<sleeper)/status; do sleep 0.05; done"
fi
