/* Builds buildings and trees, and reads the ground that a scene adds beneath them. */
#pragma once

#include "tests/support/preprocess_fixture.h"

void add_box(struct preprocess_fixture *fixture, struct ground_rect rect, float bottom, float top);
double get_ground_height(const struct scene *scene, double x, double z);
/* Also closes `scene`. */
void assert_level_ground(struct scene *scene, double expected_height);
/* Makes the current mesh one object. */
void finish_object(struct preprocess_fixture *fixture, enum object_class object_class);
void add_tree(struct preprocess_fixture *fixture, float x, float base_height, float z);
