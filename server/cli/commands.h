/* Command entry points. Each receives its own name as argv[0], and returns the exit status. */
#pragma once

int cli_run_serve(int argc, char **argv);
int cli_run_capture(int argc, char **argv);
int cli_run_bench(int argc, char **argv);
int cli_run_study(int argc, char **argv);
int cli_run_timelapse(int argc, char **argv);
int cli_run_import(int argc, char **argv);
int cli_run_doctor(int argc, char **argv);
