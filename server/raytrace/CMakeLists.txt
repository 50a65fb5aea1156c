find_library(EMBREE_LIBRARY NAMES embree4 embree3 REQUIRED)
add_directory_library(shadecast_scene ${EMBREE_LIBRARY})
