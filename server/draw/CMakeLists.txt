pkg_check_modules(freetype REQUIRED IMPORTED_TARGET GLOBAL freetype2)
find_path(SHADECAST_FONT_DIR DejaVuSans.ttf REQUIRED PATHS /usr/share/fonts
          PATH_SUFFIXES truetype/dejavu dejavu dejavu-sans-fonts TTF)

add_directory_library(shadecast_common PkgConfig::freetype)
embed_files(shadecast_draw embedded_fonts "${SHADECAST_FONT_DIR}" DejaVuSans.ttf)
