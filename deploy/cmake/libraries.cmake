# The system libraries, as PkgConfig::NAME. A directory that alone needs another one finds it itself.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

foreach(module cglm epoxy glfw3 glib-2.0 jansson libcrypto libisal libjpeg libpng libturbojpeg libuv libwebsockets zlib)
    string(REGEX REPLACE "^lib|3$|-2.0$" "" name ${module})
    pkg_check_modules(${name} REQUIRED IMPORTED_TARGET GLOBAL ${module})
endforeach()

# The definitions for common/base/version.h.
set(version_source "${PROJECT_BINARY_DIR}/version.c")
add_custom_target(write-version BYPRODUCTS "${version_source}" VERBATIM
                  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" -DVERSION=${PROJECT_VERSION}
                          "-DOUTPUT=${version_source}" -P "${CMAKE_CURRENT_LIST_DIR}/version.cmake")
add_library(shadecast_version STATIC "${version_source}")
