# Language levels, warnings and instrumentation for every target.

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

include_directories("${PROJECT_SOURCE_DIR}")
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat-security -fstack-protector-strong -fno-math-errno
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Werror=implicit-function-declaration>")
add_link_options(LINKER:--as-needed LINKER:-z,relro,-z,now)

if(SHADECAST_WERROR)
    add_compile_options(-Werror)
endif()

if(SHADECAST_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
    if(NOT SHADECAST_SANITIZE)
        set(SHADECAST_SANITIZE address,undefined)
    endif()
endif()

if(SHADECAST_SANITIZE)
    add_compile_options(-fsanitize=${SHADECAST_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    # The vptr check probes memory through a pipe, which the importer's sandbox denies, so it would report every object.
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=vptr>)
    add_link_options(-fsanitize=${SHADECAST_SANITIZE})
endif()
