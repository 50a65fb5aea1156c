# The page, as the table client_web_files. Links gather it in one directory with the data that it loads on demand.

find_file(ZONE_TABLE zone.tab PATHS /usr/share/zoneinfo REQUIRED)
find_path(GEONAMES_DIRECTORY cities15000.txt PATHS /usr/share/libtimezonemap/ui REQUIRED)
set(page "${CMAKE_CURRENT_BINARY_DIR}/page")
file(MAKE_DIRECTORY "${page}/data")
file(CREATE_LINK "${ZONE_TABLE}" "${page}/data/zones.txt" SYMBOLIC)
foreach(entry index.html icon.svg icons.svg js style)
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${entry}" "${page}/${entry}" SYMBOLIC)
endforeach()

set(zone_lookup "${NPM_MODULES}/@photostructure/tz-lookup/tz.js")
add_custom_command(OUTPUT "${page}/data/cities.tsv.gz" "${page}/data/tz-lookup.js" VERBATIM
                   COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/build-data" "${GEONAMES_DIRECTORY}" "${zone_lookup}" "${page}/data"
                   DEPENDS build-data "${GEONAMES_DIRECTORY}/cities15000.txt" "${zone_lookup}")

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.html *.css *.js *.svg)
add_library(shadecast_client_web STATIC CMakeLists.txt)
set_target_properties(shadecast_client_web PROPERTIES LINKER_LANGUAGE C)
embed_files(shadecast_client_web client_web_files "${page}" ${files} data/zones.txt data/cities.tsv.gz data/tz-lookup.js)
