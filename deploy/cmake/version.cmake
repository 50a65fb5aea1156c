# Run at each build with SOURCE, VERSION and OUTPUT set. OUTPUT is touched only when its text changes.

# One build promises the same bytes for a view, so its name follows the code, with or without Git.
file(GLOB_RECURSE files "${SOURCE}/common/*" "${SOURCE}/server/*" "${SOURCE}/shaders/*")
set(hashes "")
foreach(file ${files})
    file(SHA256 "${file}" hash)
    string(APPEND hashes ${hash})
endforeach()
string(SHA256 build "${hashes}")
string(SUBSTRING ${build} 0 12 build)

file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT [[
#include "common/base/version.h"

const char shadecast_version[] = "${VERSION}";
const char shadecast_build[] = "${build}";
]])
