#!/bin/bash
# //xla_like:communicator brings no HLO, gRPC, Protocol Buffers or Gloo, by Bazel's account and by
# that of a program that links it.
set -euo pipefail

# The first pattern shows that the list is the right one.
check() {
  local list=$1 wanted=$2 unwanted=$3
  grep -qE "$wanted" <<<"$list" || { echo "missing: $wanted"; exit 1; }
  if grep -E "$unwanted" <<<"$list"; then exit 1; fi
}

check "$(cat tests/embedding/communicator_dependencies)" '//backends/cpu/collectives/tcp' \
  '//(hlo|runtime)[:/]|^@(grpc|protobuf|gloo|fftw)//'
check "$(nm -C examples/communicator)" 'xla_like::Communicator::AllReduce' \
  'xla_like::Hlo|grpc|google::protobuf|gloo::'
check "$(ldd examples/communicator)" 'libc\.so' 'grpc|protobuf|gloo|fftw'
