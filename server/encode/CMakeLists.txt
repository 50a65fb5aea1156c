# libpng is only for decoding: the tests and the study command read PNG output with it.
add_directory_library(shadecast_draw PkgConfig::isal PkgConfig::jpeg PkgConfig::png PkgConfig::zlib)
