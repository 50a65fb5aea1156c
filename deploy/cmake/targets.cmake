# The functions from which each directory's CMakeLists.txt is written.

# Adds the directory of each CMakeLists.txt that matches one of the patterns.
function(add_globbed_subdirectories)
    file(GLOB lists CONFIGURE_DEPENDS ${ARGN})
    foreach(list ${lists})
        cmake_path(GET list PARENT_PATH directory)
        add_subdirectory("${directory}")
    endforeach()
endfunction()

# add_directory_library([LIBRARY...]): the static library shadecast_FOLDER, from every C and C++ file in and below
# this directory except main.c.
function(add_directory_library)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME directory)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(shadecast_${directory} STATIC ${sources})
    target_link_libraries(shadecast_${directory} PUBLIC ${ARGN})
endfunction()

add_custom_target(programs)

# add_directory_program(NAME): an installed executable, from this directory's main.c and library.
function(add_directory_program name)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME directory)
    add_executable(${name} main.c)
    target_link_libraries(${name} PRIVATE shadecast_${directory})
    install(TARGETS ${name})
    add_dependencies(programs ${name})
endfunction()

# embed_files(TARGET SYMBOL BASE_DIR FILE...): gives TARGET `const struct embedded_file SYMBOL[]`
# (common/base/embedded.h). Files are absolute or relative to BASE_DIR, and are listed relative to it.
function(embed_files target symbol base)
    cmake_path(ABSOLUTE_PATH base NORMALIZE)
    set(data "")
    set(rows "")
    set(inputs "")
    foreach(file ${ARGN})
        cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${base}" NORMALIZE)
        cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${base}" OUTPUT_VARIABLE path)
        list(LENGTH inputs index)
        list(APPEND inputs "${file}")
        set(label ${symbol}_${index})
        # The size is measured by the assembler, so an edit to the file needs no new table.
        string(APPEND rows ".quad ${label}_path, ${label}_data, ${label}_end - ${label}_data\n")
        string(APPEND data "${label}_path: .asciz \"${path}\"\n"
               ".balign 16\n${label}_data: .incbin \"${file}\"\n${label}_end: .byte 0\n")
    endforeach()
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${symbol}.s")
    file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT
         ".section .rodata\n@data@.section .data.rel.ro,\"aw\"\n.balign 8\n.globl @symbol@\n@symbol@:\n@rows@.quad 0, 0, 0\n.section .note.GNU-stack,\"\",%progbits\n")
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${symbol}.o")
    add_custom_command(OUTPUT "${object}" DEPENDS "${source}" ${inputs} VERBATIM
                       COMMAND "${CMAKE_C_COMPILER}" -c "${source}" -o "${object}"
                       COMMENT "Embedding ${symbol}")
    # A target in another directory cannot see this directory's rule, so the object gets a library of its own.
    add_library(embedded_${symbol} STATIC "${object}")
    set_target_properties(embedded_${symbol} PROPERTIES LINKER_LANGUAGE C)
    target_link_libraries(${target} PUBLIC embedded_${symbol})
endfunction()
