pkg_check_modules(webpmux REQUIRED IMPORTED_TARGET GLOBAL libwebpmux libwebp)
add_directory_library(shadecast_shared shadecast_draw PkgConfig::turbojpeg PkgConfig::webpmux)
