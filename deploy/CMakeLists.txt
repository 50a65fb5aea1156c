# What `cmake --install` adds to the programs, and the targets `tarball` and `package` (Debian).

set(documents "${CMAKE_INSTALL_DOCDIR}")
install(FILES ../README.md ../CHANGELOG.md DESTINATION "${documents}")
install(FILES ../LICENSE DESTINATION "${documents}" RENAME copyright)
install(DIRECTORY ../docs DESTINATION "${documents}")
install(DIRECTORY docker haproxy kubernetes nginx python systemd DESTINATION "${documents}/deploy"
        PATTERN __pycache__ EXCLUDE PATTERN *.egg-info EXCLUDE REGEX /python/build$ EXCLUDE)
install(FILES systemd/shadecast@.service DESTINATION lib/systemd/system)
install(CODE "set(build \"${PROJECT_BINARY_DIR}\")
              set(version ${PROJECT_VERSION})
              set(manuals \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_MANDIR}/man1\")")
install(SCRIPT cmake/manual.cmake)

# These are compiled into the programs.
foreach(package fonts-dejavu-core libcglm-dev libglu1-mesa-dev libtimezonemap-data libxxhash-dev)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION "${documents}/notices" RENAME ${package}.txt OPTIONAL)
endforeach()

add_library(shadecast-plugin-path SHARED EXCLUDE_FROM_ALL portable/plugin_path.c)
target_link_libraries(shadecast-plugin-path PRIVATE PkgConfig::websockets ${CMAKE_DL_LIBS})

pkg_get_variable(system_libraries libwebsockets libdir)
pkg_get_variable(proj_data proj datadir)
option(SHADECAST_BUNDLE_NODE "Put Node.js, which IFC needs, in the tarball" ON)
if(SHADECAST_BUNDLE_NODE)
    find_program(NODE_PROGRAM node)
    set(bundled_node "${NODE_PROGRAM}")
endif()
set(tree shadecast-${PROJECT_VERSION})
add_custom_target(tarball VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E rm -rf ${tree}
    COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix ${tree} --strip
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/portable/bundle" ${tree} $<TARGET_FILE:shadecast-plugin-path>
            "${system_libraries}" "${proj_data}" ${bundled_node}
    COMMAND tar --owner=0 --group=0 -czf "${PROJECT_BINARY_DIR}/${tree}-linux-${CMAKE_SYSTEM_PROCESSOR}.tar.gz" ${tree})
add_dependencies(tarball programs)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The shadecast authors")
set(CPACK_PACKAGE_DESCRIPTION "Draws city models with accurate sun shadows and streams the frames to browsers\nand scripts. It also makes batches of images and sun studies.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What is opened at run time.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libegl1, libopengl0, libwebsockets-evlib-uv, nodejs (>= 18), proj-data, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, ffmpeg, gdal-bin, libgl1, libgl1-mesa-dri")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
