foreach(module geos proj libtiff-4)
    if(NOT TARGET PkgConfig::analysis_${module})
        pkg_check_modules(analysis_${module} REQUIRED IMPORTED_TARGET GLOBAL ${module})
    endif()
endforeach()
find_library(CSV_LIBRARY csv REQUIRED)
find_library(GEOTIFF_LIBRARY geotiff REQUIRED)
find_path(GEOTIFF_INCLUDE_DIR xtiffio.h REQUIRED PATH_SUFFIXES geotiff libgeotiff)

add_directory_library(shadecast_raytrace shadecast_budget shadecast_encode shadecast_storage ${CSV_LIBRARY} ${GEOTIFF_LIBRARY}
                      PkgConfig::analysis_geos PkgConfig::analysis_proj PkgConfig::analysis_libtiff-4)
target_include_directories(shadecast_analysis SYSTEM PUBLIC "${GEOTIFF_INCLUDE_DIR}")
embed_files(shadecast_analysis embedded_report report report.css)
embed_files(shadecast_analysis embedded_standards study/standards bre209.json ceqr.json en17037.json tno-light.json tno-strict.json)
