/* The options of `capture` and `bench` that apply to every view. */
#pragma once

#include "server/client/client.h"

#define SET_HELP "Settings for every view that does not give its own, as JSON"
#define SIZE_HELP "The size of the images, such as 1920x1080"
#define SITE_HELP "Where the model lies, unless it says so itself, and the azimuth of true north in it"
#define MERGE_HELP "Make the models the layers of one scene, named after the first"
#define FORMAT_HELP "jpeg, png, npy or npz (jpeg)"

/* Returns a new view from --set and --size, with the first of `scenes` as its scene. Any of the three may be
 * NULL. Each scene is a model file, a directory or a scene name; files and directories are stored in
 * `client->models` for the private server. */
json_t *base_view_create(const char *settings, const char *size, char **scenes, struct client_options *client,
                         struct error *error);

/* Sets `format` to the protocol's name and `extension` to the file extension. A NULL `text` selects JPEG. */
bool cli_parse_format_option(const char *text, const char **format, const char **extension,
                             struct error *error);
