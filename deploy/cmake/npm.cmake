# The build copies or embeds files of package.json's "dependencies". This fetches them, as locked, if any is missing.

set(NPM_MODULES "${PROJECT_SOURCE_DIR}/node_modules")
file(READ "${PROJECT_SOURCE_DIR}/package.json" manifest)
string(JSON dependency_count LENGTH "${manifest}" dependencies)
foreach(position RANGE 1 ${dependency_count})
    math(EXPR index "${position} - 1")
    string(JSON dependency MEMBER "${manifest}" dependencies ${index})
    if(NOT EXISTS "${NPM_MODULES}/${dependency}/package.json")
        find_program(NPM_PROGRAM npm REQUIRED)
        execute_process(COMMAND "${NPM_PROGRAM}" ci --omit=dev --ignore-scripts --no-audit --no-fund
                        WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" COMMAND_ERROR_IS_FATAL ANY)
    endif()
endforeach()
