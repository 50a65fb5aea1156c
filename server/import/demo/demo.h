/* Generates the built-in scenes deterministically. A city is centered on the origin, with its main street at
 * x = 0. */
#pragma once

#include "common/base/builtin_scenes.h"
#include "server/import/model/model.h"

/* Fills an initialized, empty `model`. */
void demo_generate_model(struct model *model, const struct builtin_scene *definition);
