#!/bin/bash
# Takes this checkout from a git URL into an empty Bazel 7 workspace, with no network.
#
#   check.sh CONDA_PREFIX [--full] [workspace] [bzlmod]
#
# It analyses a user's targets, checks how our sources would be compiled, and compiles the user's
# own. With --full it builds them all, which takes as long as our own build, and runs them.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
checkout=$here/../../..
prefix=$1
shift
full=false
[[ ${1:-} != --full ]] || { full=true && shift; }
(($#)) || set -- workspace bzlmod

work=$(mktemp -d)
trap 'bazel7 shutdown; chmod -R u+w "$work"; rm -rf "$work"' EXIT
mkdir "$work/user"
cd "$work/user"
touch WORKSPACE

bazel7() {
  JAVA_HOME=$prefix/lib/jvm "$prefix/bin/bazel" --nosystem_rc --nohome_rc --output_base="$work/output" \
    --host_jvm_args=-XX:TieredStopAtLevel=1 --host_jvm_args=-XX:+UseSerialGC "$@"
}

# The files as they are now, committed or not.
commit_checkout() {
  local git=(git -C "$checkout" --git-dir="$work/origin" --work-tree=.)
  git init --quiet --bare "$work/origin"
  "${git[@]}" add --all
  "${git[@]}" -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet --message test
  commit=$("${git[@]}" rev-parse HEAD)
}

fill_in() { sed "s|/PATH/TO/xla_like|$work/origin|; s|COMMIT|$commit|" "$here/$1.in" >"$1"; }

set_up_workspace() {
  fill_in WORKSPACE
  echo "common --noenable_bzlmod" >>.bazelrc
}

# Bazel's own modules come from a registry. Its installation has the one that a C++ build uses.
set_up_bzlmod() {
  local installation module
  : >WORKSPACE
  fill_in MODULE.bazel
  installation=$(dirname "$prefix"/share/bazel/install/*/platforms)
  for module in $(grep -oP 'bazel_dep\(name = "\K\w+' "$installation/embedded_tools/MODULE.bazel"); do
    mkdir -p "$work/modules/$module"
    echo "module(name = '$module')" >"$work/modules/$module/MODULE.bazel"
    touch "$work/modules/$module/BUILD"
    echo "common --override_module=$module=$work/modules/$module" >>.bazelrc
  done
  cp -r "$installation"/platforms/{cpu,host,os} "$work/modules/platforms"
  echo 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")' \
    >>"$work/modules/platforms/MODULE.bazel"
  mkdir "$work/modules/rules_cc/cc"
  touch "$work/modules/rules_cc/cc/BUILD"
  printf '%s = native.%s\n' cc_library{,} cc_toolchain{,} cc_toolchain_suite{,} >"$work/modules/rules_cc/cc/defs.bzl"
  echo "common --noenable_workspace --lockfile_mode=off" >>.bazelrc
}

check_flags() {
  bazel7 aquery --noinclude_artifacts 'mnemonic(CppCompile, deps(//:all_reduce))' | awk '
    BEGIN { RS = "" }
    /Target: @/ && /xla_like/ {
      ++ours
      if (!/-std=c\+\+20/ || !/-ffp-contract=off/ || !/-O2/ || /-Werror/) { print; wrong = 1; exit }
    }
    END { exit wrong || ours < 100 }'
}

commit_checkout
fill_in BUILD
cp "$checkout"/examples/{all_reduce.cc,kit_test.cc} .
for style; do
  echo "common --experimental_repository_disable_download --noshow_progress --ui_event_filters=-info" >.bazelrc
  bazel7 version >/dev/null # The first run unpacks the installation.
  "set_up_$style"
  check_flags
  if $full; then
    bazel7 build --show_result=0 //:all_reduce //:all_reduce.so
    bazel-bin/all_reduce
    bazel7 build --show_result=0 //:kit_test
    bazel-bin/kit_test --gtest_brief=1
  else
    bazel7 build --show_result=0 --output_groups=compilation_outputs //:all_reduce
    bazel7 build --show_result=0 --nobuild //:all
  fi
  echo "PASS Bazel 7 with $style"
done
