# Shared by the tests of the two packages. It leaves the shell in an empty folder.
set -euo pipefail
packages=$PWD/tools/package/packages
sources=$PWD/tests/packaging
mkdir "$TEST_TMPDIR/user"
cd "$TEST_TMPDIR/user"

fail() { echo "FAIL: $*" >&2 && exit 1; }

# expect PATTERN COMMAND...: the command succeeds, and prints something that matches.
expect() {
  local output
  output=$("${@:2}") || fail "${*:2} failed, after printing: $output"
  [[ $output == *$1* ]] || fail "${*:2} printed no '$1' but: $output"
}

expect_all_reduce_by_command() {
  expect "ranks 0-3: 6, 10, 14*over shm" "$1/bin/xla_like" run "$1/share/doc/xla-like/examples/all_reduce.hlo"
}

expect_all_reduce_by_program() { expect "rank 1: the sum of 1 to 2 is 3" "$1"; }

# expect_plugin FILE PATTERN: loaded on its own, it has every backend, and says this of FFTW.
expect_plugin() {
  expect "auto gloo nccl shm tcp threads | $2" \
    python3 -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1]).Report()' "$1"
}
