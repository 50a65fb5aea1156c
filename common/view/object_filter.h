/* Object classes, and the objects that a view hides or selects. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OBJECT_ID_MAX_BYTES 255 /* in a model file, before the suffix that makes a duplicate unique */

enum object_class {
    OBJECT_OTHER,
    OBJECT_TERRAIN,
    OBJECT_ROAD,
    OBJECT_WATER,
    OBJECT_BUILDING,
    OBJECT_BRIDGE,
    OBJECT_VEGETATION,
    OBJECT_CLASS_COUNT
};

/* Indexed by enum object_class, and terminated by NULL. */
extern const char *const object_class_names[OBJECT_CLASS_COUNT + 1];

/* Object indices, which count from 1, in ascending order and without duplicates. */
struct object_set {
    uint32_t *indices;
    size_t count;
};

/* A view's `objects` settings, resolved against its scene. Owns the arrays; all zero hides nothing. */
struct object_filter {
    struct object_set hidden, selected;
    uint32_t hidden_classes; /* bit n is set if enum object_class n is hidden */
};

/* Sorts `set` and removes duplicates. */
void object_set_normalize(struct object_set *set);
bool object_set_contains(const struct object_set *set, uint32_t index);
/* Whether `set` contains any of the `count` indices from `first`. */
bool object_set_intersects_range(const struct object_set *set, uint32_t first, uint32_t count);

bool object_filter_hides_any(const struct object_filter *filter);
bool object_filter_hides_object(const struct object_filter *filter, uint32_t index,
                                enum object_class object_class);
/* Compares `hidden` and `hidden_classes`. */
bool object_filter_hides_same(const struct object_filter *a, const struct object_filter *b);

void object_filter_copy(struct object_filter *copy, const struct object_filter *filter);
void object_filter_clear(struct object_filter *filter);
