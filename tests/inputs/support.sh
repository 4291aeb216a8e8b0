# Sourced by the tests of the command in this folder. They work in a folder with an awkward name.
set -euo pipefail
export LC_ALL=C
command=$PWD/xla_like/xla_like
xla_like() { "$command" "$@"; }
mkdir -p "$TEST_TMPDIR/my 'files' é"
cd "$TEST_TMPDIR/my 'files' é"

fail() {
  echo "FAILED at line ${BASH_LINENO[-2]}: $1" >&2
  exit 1
}

# says STATUS TEXT COMMAND...: the command ends with that status, and prints the text.
says() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] ||
    fail "expected the status $1 and \"$2\", found $status and: ${output:0:1000}"
}

# npy VERSION DICTIONARY DATA: a .npy file. DATA has printf's escapes.
npy() {
  local length='\166\0'
  ((${1} == 1)) || length='\164\0\0\0'
  printf "\223NUMPY\\$1\0$length%-$(($1 == 1 ? 117 : 115))s\n$3" "$2"
}
