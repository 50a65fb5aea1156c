/* The option --site, which several commands have. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* Sets the site of `view` from the option's `text`, unless that is NULL. */
bool site_option_apply(json_t *view, const char *text, struct error *error);
