add_directory_library(shadecast_common PkgConfig::epoxy PkgConfig::glfw ${CMAKE_DL_LIBS})
