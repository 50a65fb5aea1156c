/* Assembles a scene whose layers' files are prepared separately, from the plan that the importer has made of
 * its scene file (see common/protocol/importer_protocol.h). The plan is untrusted input. Blocks. */
#pragma once

#include "server/registry/model_set.h"
#include "server/scene/scene.h"

/* `manifest` is the prepared file of `source`. Returns NULL if a model must be imported first, which
 * `set->missing` then lists, or on failure. */
struct scene *scene_plan_assemble(const struct prepared_model *manifest, const struct scene_source *source,
                                  struct model_set *set, struct error *error);
