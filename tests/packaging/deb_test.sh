#!/bin/bash
# Uses the files of the .deb, without installing it, and checks what it says of itself.
source tests/packaging/support.sh

deb=$(echo "$packages"/*.deb)
dpkg-deb --extract "$deb" root
prefix=$PWD/root/usr
examples=$prefix/share/doc/xla-like/examples
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
flags() { pkg-config --define-variable=prefix="$prefix" "$@"; }

expect_all_reduce_by_command "$prefix"
version=$(dpkg-deb --field "$deb" Version)
expect "xla_like $version" "$prefix/bin/xla_like" --version
expect "$version" flags --modversion xla_like
for package in libabsl-dev libgloo0 libgmock-dev libgrpc++1 libopenblas0; do
  expect "$package" dpkg-deb --field "$deb" Depends
done
! dpkg-deb --field "$deb" Depends | grep -E 'lib(grpc\+\+|hwy|fftw3)-dev' ||
  fail "an installed header includes a library that users should not need"
! dpkg-deb --contents "$deb" | grep -v ' root/root .* 2020-01-01 \| root/root .* 2019-12-31 ' ||
  fail "the package depends on who built it, or when"

# The communicator alone.
g++ "$examples/communicator.cc" -Wl,--as-needed $(flags --cflags --libs xla_like-communicator) -o alone
expect "= 10" ./alone
! ldd alone | grep -E 'client|grpc|protobuf|gloo|fftw' || fail "the communicator links too much"

# All the installed headers compile, and cleanly.
(cd "$prefix/include" && find . -name '*.h' -printf '#include <%P>\n') >all.cc
g++ -fsyntax-only -Wall -Werror all.cc $(flags --cflags xla_like-testing)
