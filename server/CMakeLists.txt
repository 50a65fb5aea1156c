add_globbed_subdirectories(*/CMakeLists.txt commands/*/CMakeLists.txt)
