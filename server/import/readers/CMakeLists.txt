# The libraries that only the format readers need. Their sources belong to shadecast_import.
foreach(module assimp expat libwebp libzip proj tinyobjloader_double)
    pkg_check_modules(${module} REQUIRED IMPORTED_TARGET GLOBAL ${module})
endforeach()
# Debian 13's draco.pc has relative paths, which CMake rejects.
find_library(DRACO_LIBRARY draco REQUIRED)
find_library(MESHOPTIMIZER_LIBRARY meshoptimizer REQUIRED)
# Only the tessellator is used, and the archive gives it without bringing in OpenGL.
find_library(GLU_ARCHIVE libGLU.a REQUIRED)

target_link_libraries(shadecast_import PUBLIC PkgConfig::assimp ${DRACO_LIBRARY} PkgConfig::proj PkgConfig::libwebp
                      PkgConfig::expat PkgConfig::libzip PkgConfig::tinyobjloader_double
                      PkgConfig::png PkgConfig::turbojpeg PkgConfig::zlib ${MESHOPTIMIZER_LIBRARY} ${GLU_ARCHIVE})

# GDAL is loaded at run time, so only its headers are used here.
pkg_check_modules(gdal REQUIRED gdal)
target_include_directories(shadecast_import SYSTEM PUBLIC ${gdal_INCLUDE_DIRS})

# What Node.js runs for IFC, at the same path relative to the programs' directory or its parent as when installed.
set(ifc_directory share/shadecast/ifc)
set(web_ifc "${NPM_MODULES}/web-ifc")
file(GLOB ifc_scripts CONFIGURE_DEPENDS ifc/*.js ifc/package.json)
foreach(source ${ifc_scripts} "${web_ifc}/web-ifc-api-node.js" "${web_ifc}/web-ifc-node.wasm")
    cmake_path(GET source FILENAME name)
    string(REPLACE api-node.js api-node.cjs name "${name}")
    configure_file("${source}" "${PROJECT_BINARY_DIR}/${ifc_directory}/${name}" COPYONLY NO_SOURCE_PERMISSIONS)
    install(FILES "${source}" DESTINATION ${ifc_directory} RENAME "${name}")
endforeach()
install(FILES "${web_ifc}/LICENSE.md" DESTINATION "${CMAKE_INSTALL_DOCDIR}/notices" RENAME web-ifc.txt)
