/* Writes small models to a scratch directory, reads them, and measures the result. */
#pragma once

#include "tests/support/unit.h"

#include "server/import/model/model.h"

struct model_metrics {
    size_t triangles;
    double area; /* square meters */
    double min[3], max[3];
};

/* cmocka group fixtures that create and remove the scratch directory. */
int reader_fixture_set_up(void **state);
int reader_fixture_tear_down(void **state);

/* All returned pointers are valid until reader_fixture_tear_down. */

const char *get_scratch_path(const char *name);
/* `size` is -1 for a NUL-terminated string. Returns the path. */
const char *write_scratch_file(const char *name, const void *data, gssize size);
/* Returns the contents of tests/fuzz/`name`; the fuzz seeds are also test inputs. */
const char *load_sample(const char *name);
/* Copies the possibly binary tests/fuzz/model_seeds/`name` to the scratch directory. Returns the path. */
const char *copy_seed_file(const char *name);
/* Replaces every `old` in `text` with `new`. Fails the test if there is no match. */
const char *replace_text(const char *text, const char *old, const char *new);
/* Writes a PNG of height 1. Returns the path. */
const char *write_scratch_png(const char *name, const uint32_t *texels, uint32_t width);

/* Fails the test if reading fails. */
const struct model *read_model_with_options(const char *path, struct model_read_options options);
const struct model *read_model_text(const char *name, const char *text);

/* Asserts that reading fails with a message that starts with the file name and contains `expected_message`.
 */
void assert_read_fails_with_options(const char *path, struct model_read_options options,
                                    const char *expected_message);
void assert_read_fails(const char *name, const char *text, const char *expected_message);

/* Measures one layer, or all layers if `layer` is NO_INDEX. */
struct model_metrics measure_model(const struct model *model, uint32_t layer);
/* The tolerance of the bounds is 0.1 mm. */
void assert_metrics_equal(struct model_metrics actual, struct model_metrics expected);
#define assert_model_metrics(model, ...)                                                                     \
    assert_metrics_equal(measure_model(model, NO_INDEX), (struct model_metrics){__VA_ARGS__})
/* Asserts that the report, as compact JSON, contains `text`. */
void assert_report_contains(const struct model *model, const char *text);

const struct model_part *get_model_part(const struct model *model, size_t mesh, size_t part);
const struct model_material *get_part_material(const struct model *model, size_t mesh, size_t part);
const struct model_texture *get_part_texture(const struct model *model, size_t mesh, size_t part);

/* Asserts that an object has this id and class, and that its attributes, as compact JSON, contain
 * `attributes`. */
void assert_object_exists(const struct model *model, const char *id, enum object_class object_class,
                          const char *attributes);

static inline void assert_height_range(const struct model *model, uint32_t layer, double min_height,
                                       double max_height)
{
    assert_near(measure_model(model, layer).min[1], min_height, 1e-3);
    assert_near(measure_model(model, layer).max[1], max_height, 1e-3);
}
