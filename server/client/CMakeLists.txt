pkg_check_modules(ssl REQUIRED IMPORTED_TARGET GLOBAL libssl)
add_directory_library(shadecast_storage PkgConfig::ssl PkgConfig::crypto)
