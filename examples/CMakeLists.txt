# Builds examples against the installed package. docs/installing.md has the commands.
cmake_minimum_required(VERSION 3.20)
project(examples CXX)

find_package(xla_like 0.1 REQUIRED)

add_executable(all_reduce all_reduce.cc)
target_link_libraries(all_reduce PRIVATE xla_like::client)

add_executable(communicator communicator.cc)
target_link_libraries(communicator PRIVATE xla_like::communicator)

add_executable(kit_test kit_test.cc)
target_link_libraries(kit_test PRIVATE xla_like::testing)
