pkg_check_modules(erfa REQUIRED IMPORTED_TARGET GLOBAL erfa)
add_directory_library(shadecast_version PkgConfig::cglm PkgConfig::erfa PkgConfig::glib PkgConfig::jansson PkgConfig::uv
               Threads::Threads ${CMAKE_DL_LIBS} m)
