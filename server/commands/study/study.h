/* The `study` command's requests. The server computes and rounds everything; the command only stores it. */
#pragma once

#include "server/client/client.h"
#include "server/commands/study/study_options.h"

/* Runs the study of `input`, logs its verdicts and warnings, and writes its files to `output_directory`. */
bool study_run_command(struct study_input *input, struct client *client, const char *output_directory,
                       bool overwrite, struct error *error);
