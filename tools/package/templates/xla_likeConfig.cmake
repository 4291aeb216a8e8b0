# Defines xla_like::communicator, ::client (also called ::xla_like), ::simulation, ::fftw and
# ::testing.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(xla_like_NOT_FOUND_MESSAGE "xla_like needs CMake 3.20 or later")
  set(xla_like_FOUND FALSE)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl CONFIG)
if(NOT TARGET GTest::gmock_main)
  find_package(GTest CONFIG QUIET)
endif()

# /lib may be a link to /usr/lib, with no /include beside it.
get_filename_component(_xla_like_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_xla_like_prefix "${_xla_like_prefix}/../../.." ABSOLUTE)

function(_xla_like_import name kind suffix)
  set(file "libxla_like_${name}${suffix}")
  if(TARGET xla_like::${name} OR NOT EXISTS "${_xla_like_prefix}/lib/${file}")
    return()
  endif()
  add_library(xla_like::${name} ${kind} IMPORTED)
  set_target_properties(xla_like::${name} PROPERTIES
    IMPORTED_LOCATION "${_xla_like_prefix}/lib/${file}"
    IMPORTED_SONAME "${file}"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_INCLUDE_DIRECTORIES "${_xla_like_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

_xla_like_import(communicator SHARED .so.@ABI@ @ABSEIL_TARGETS@ Threads::Threads)
_xla_like_import(client SHARED .so.@ABI@ xla_like::communicator)
_xla_like_import(simulation SHARED .so.@ABI@ xla_like::client protobuf)
# No program calls this library, which registers itself, so --as-needed would drop it.
_xla_like_import(fftw SHARED .so.@ABI@ xla_like::client
  "-Wl,--push-state,--no-as-needed \"${_xla_like_prefix}/lib/libxla_like_fftw.so\" -Wl,--pop-state")
if(TARGET GTest::gmock_main)
  _xla_like_import(testing STATIC .a xla_like::client GTest::gmock_main)
endif()
if(NOT TARGET xla_like::xla_like)
  add_library(xla_like::xla_like ALIAS xla_like::client)
endif()
unset(_xla_like_prefix)

foreach(component IN LISTS xla_like_FIND_COMPONENTS)
  if(TARGET xla_like::${component})
    set(xla_like_${component}_FOUND TRUE)
  elseif(xla_like_FIND_REQUIRED_${component})
    set(xla_like_FOUND FALSE)
    set(xla_like_NOT_FOUND_MESSAGE "There is no component '${component}'. There are communicator, \
client, simulation, fftw (unless packaged without it) and testing (if GoogleMock is installed).")
  endif()
endforeach()
