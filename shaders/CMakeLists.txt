file(GLOB_RECURSE shaders CONFIGURE_DEPENDS *.comp *.vert *.frag *.glsl)
file(GLOB layouts CONFIGURE_DEPENDS ../common/gpu/*.h)
embed_files(shadecast_gl shader_files "${PROJECT_SOURCE_DIR}" ${shaders} ${layouts})

add_custom_target(check-shaders COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" VERBATIM)
