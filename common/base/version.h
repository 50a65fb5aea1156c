/* Version identifiers. CMake generates the definitions. */
#pragma once

extern const char shadecast_version[]; /* "0.1.0" */
extern const char shadecast_build[];   /* a short hash of the sources that affect rendered output */
