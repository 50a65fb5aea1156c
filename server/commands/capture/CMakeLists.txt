add_directory_library(shadecast_shared PkgConfig::crypto)
