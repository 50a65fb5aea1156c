pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp)
folder_library(shadecast_scene PkgConfig::seccomp)
add_subdirectory(read)
folder_program(shadecast-import)
