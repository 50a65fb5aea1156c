folder_library(shadecast_common shadecast_scene PkgConfig::epoxy PkgConfig::glfw PkgConfig::turbojpeg
               ${CMAKE_DL_LIBS})
