# Run while installing, with `build`, `version` and `manuals` set. Each command's options are its own --help.

set(commands "")
foreach(command serve capture study timelapse import bench doctor)
    execute_process(COMMAND "${build}/shadecast" ${command} --help OUTPUT_VARIABLE help
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(REPLACE "\\" "\\e" help "${help}")
    string(REPLACE "-" "\\-" help "${help}")
    string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" help "${help}")
    string(APPEND commands ".SS ${command}\n.nf\n${help}\n.fi\n")
endforeach()
string(STRIP "${commands}" commands)
string(TIMESTAMP date %Y-%m-%d UTC)

configure_file("${CMAKE_CURRENT_LIST_DIR}/../shadecast.1.in" "${build}/shadecast.1" @ONLY)
execute_process(COMMAND gzip -9nf "${build}/shadecast.1" COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL "${build}/shadecast.1.gz" DESTINATION "${manuals}")
file(INSTALL "${build}/shadecast.1.gz" DESTINATION "${manuals}" RENAME shadecast-import.1.gz)
