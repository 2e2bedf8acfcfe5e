# For FetchContent and add_subdirectory: the static libraries, as part of the caller's build.
# Defines gsvheap::gsvheap, and gsvheap::rcu if liburcu is found. Meson builds what is installed.
cmake_minimum_required(VERSION 4.4)
project(gsvheap C)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GSVHEAP_CK REQUIRED ck)
pkg_check_modules(GSVHEAP_URCU IMPORTED_TARGET liburcu-bp)

file(STRINGS sources.txt all_sources)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sources.txt)

# Takes those sources that `filter`, INCLUDE or EXCLUDE, leaves when it is applied to rcu/.
function(_gsvheap_library name alias filter)
  list(FILTER all_sources ${filter} REGEX "^rcu/")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${all_sources})
  add_library(gsvheap::${alias} ALIAS ${name})
  set_target_properties(${name} PROPERTIES
    C_STANDARD 23 C_STANDARD_REQUIRED ON
    C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  target_include_directories(${name} PUBLIC ../include PRIVATE ${GSVHEAP_CK_INCLUDE_DIRS})
endfunction()

_gsvheap_library(gsvheap gsvheap EXCLUDE)
target_link_libraries(gsvheap PUBLIC Threads::Threads)
target_link_options(gsvheap INTERFACE LINKER:-z,nodelete)

if(GSVHEAP_URCU_FOUND)
  _gsvheap_library(gsvheap-rcu rcu INCLUDE)
  target_link_libraries(gsvheap-rcu PUBLIC gsvheap PRIVATE PkgConfig::GSVHEAP_URCU)
endif()
