#!/bin/bash
# Uses the tarball from an awkward place, through CMake and pkg-config.
source tests/packaging/support.sh

prefix="$TEST_TMPDIR/my tools"
mkdir "$prefix"
tar -xf "$packages"/*.tar.gz -C "$prefix" --strip-components 1
expect_all_reduce_by_command "$prefix"

cp -r "$sources"/{CMakeLists.txt,plugin.cc} "$prefix/share/doc/xla-like/examples" .
cmake -B build -DCMAKE_PREFIX_PATH="$prefix"
cmake --build build --parallel 2 --target kit_test all_reduce plugin_client
expect_all_reduce_by_program build/examples/all_reduce
expect PASSED build/examples/kit_test
expect_plugin build/libplugin_client.so "UNIMPLEMENTED*FFTW is not linked in"
! nm --dynamic "$prefix"/lib/libxla_like_{communicator,client,simulation}.so | grep ' fftwf\?_' ||
  fail "FFTW is used outside its own library"

# pkg-config escapes spaces, which only `eval` undoes.
link() { eval "g++ $2 -Wl,--as-needed $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --libs "$1")"; }
link xla_like-testing "build/examples/CMakeFiles/kit_test.dir/kit_test.cc.o -o kit_test"
expect PASSED ./kit_test

if [[ $1 == with_fftw ]]; then
  cmake --build build --target plugin_fftw
  expect_plugin build/libplugin_fftw.so OK
  link xla_like-fftw "-shared build/CMakeFiles/plugin_code.dir/plugin.cc.o -o plugin.so"
  expect_plugin ./plugin.so OK
else
  ! find "$prefix" -name '*fftw*' | grep . || fail "FFTW was packaged"
fi
