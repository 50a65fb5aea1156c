cmake_minimum_required(VERSION 3.22)
project(shadecast VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "GPU render server for sun shadows on city-sized scenes")

option(BUILD_TESTING "Build the tests" ON)
option(SHADECAST_WERROR "Treat warnings as errors" OFF)
option(SHADECAST_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
set(SHADECAST_SANITIZE "" CACHE STRING "Sanitizers: address,undefined or thread")

include(GNUInstallDirs)
include(deploy/cmake/compiler.cmake)
include(deploy/cmake/libraries.cmake)
include(deploy/cmake/npm.cmake)
include(deploy/cmake/targets.cmake)

add_subdirectory(common)
add_subdirectory(server)
add_subdirectory(client_web)
add_subdirectory(shaders)
add_subdirectory(deploy)

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
