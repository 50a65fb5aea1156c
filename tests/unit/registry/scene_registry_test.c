/* Tests the scene registry with the real importer, and with shell scripts that simulate importer failures. */
#include "tests/support/reader_fixture.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/dvec3.h"
#include "common/base/memory_limit.h"
#include "common/view/resolve.h"
#include "server/registry/scene_registry.h"
#include "server/storage/data_directory.h"
#include "server/storage/file_io.h"

#define WALL "v 0 0 0\nv 4 0 0\nv 4 3 0\nv 0 3 0\nf 1 2 3 4\n"

static uv_loop_t loop;

struct load_result {
    const struct scene *scene;
    struct error error;
    int call_count;
    bool imported;
};

static void on_done(void *context, const struct scene *scene, const struct error *error)
{
    struct load_result *result = context;
    result->call_count++;
    result->scene = scene;
    if (!scene)
        result->error = *error;
}

static void on_progress(void *result, G_GNUC_UNUSED const char *stage, G_GNUC_UNUSED double fraction)
{
    ((struct load_result *)result)->imported = true;
}

static struct scene_request *request_scene(struct scene_registry *registry, struct scene_key scene_key,
                                           struct load_result *result)
{
    *result = (struct load_result){0};
    return scene_registry_acquire_scene(registry, &scene_key,
                                        &(struct scene_listener){on_done, on_progress, result, 0});
}

/* The returned scene has already been released, and is valid while the registry caches it. */
static struct load_result load_sync(struct scene_registry *registry, struct scene_key scene_key)
{
    struct load_result result;
    request_scene(registry, scene_key, &result);
    assert_int_equal(result.call_count, 0);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(result.call_count, 1);
    if (result.scene)
        scene_ref_release(result.scene);
    return result;
}

static const struct scene *require_scene(struct scene_registry *registry, struct scene_key scene_key)
{
    struct load_result result = load_sync(registry, scene_key);
    if (!result.scene)
        g_error("%s", result.error.message);
    return result.scene;
}

static struct scene_registry *open_registry(const char *data, struct scene_registry_options options,
                                            const char *model)
{
    struct error error;
    options.data_directory = get_scratch_path(data);
    options.importer = options.importer ? options.importer : getenv("SHADECAST_IMPORT_BIN");
    struct scene_registry *registry = scene_registry_create(&loop, &options, &error);
    assert_non_null(registry);
    assert_true(scene_registry_add_path(registry, model, &error));
    return registry;
}

static void close_registry(struct scene_registry *registry)
{
    scene_registry_close(registry);
    uv_run(&loop, UV_RUN_DEFAULT);
}

static GPtrArray *list_cache_files(const char *data)
{
    g_autofree char *directory = g_build_filename(get_scratch_path(data), "cache", NULL);
    return file_list_directory(directory);
}

static void assert_cache_file_count(const char *data, guint count)
{
    g_autoptr(GPtrArray) files = list_cache_files(data);
    assert_int_equal(files->len, count);
}

static void assert_load_error(struct load_result result, enum error_code code, const char *expected_message)
{
    assert_null(result.scene);
    if (!strstr(result.error.message, expected_message))
        assert_string_equal(result.error.message, expected_message);
    assert_int_equal(result.error.code, code);
}

static void test_changed_source_is_reimported(G_GNUC_UNUSED void **state)
{
    const struct scene_key scene_key = {.scene = "changing"};
    const char *path = write_scratch_file("changing.obj", "mtllib late.mtl\nusemtl red\n" WALL, -1);
    struct scene_registry *registry = open_registry("changes", (struct scene_registry_options){0}, path);
    assert_null(scene_registry_find_scene(registry, &scene_key));
    const struct scene *first = require_scene(registry, scene_key);
    assert_ptr_equal(scene_registry_find_scene(registry, &scene_key), first);
    assert_ptr_equal(require_scene(registry, scene_key), first);

    write_scratch_file("late.mtl", "newmtl red\nKd 1 0 0\n", -1);
    const struct scene *second = require_scene(registry, scene_key);
    assert_false(scene_ref_is_current(first));
    assert_string_not_equal(first->metadata->hash, second->metadata->hash);
    scene_ref_release(first);

    /* A modification that preserves the size and mtime. */
    struct stat before;
    stat(path, &before);
    write_scratch_file("changing.obj", replace_text("mtllib late.mtl\nusemtl red\n" WALL, " 3 0", " 5 0"),
                       -1);
    utimensat(AT_FDCWD, path, (struct timespec[]){before.st_atim, before.st_mtim}, 0);
    assert_true(require_scene(registry, scene_key)->metadata->bounds.max[1] == 5);
    assert_cache_file_count("changes", 1);

    unlink(path);
    assert_load_error(load_sync(registry, scene_key), ERROR_MODEL, "changing.obj: No such file");
    assert_false(load_sync(registry, scene_key).imported);
    write_scratch_file("changing.obj", WALL, -1);
    assert_int_equal(require_scene(registry, scene_key)->metadata->triangle_count, 2);
    close_registry(registry);
}

static void test_replicas_share_and_repair_cache(G_GNUC_UNUSED void **state)
{
    const struct scene_key scene_key = {.scene = "wall"};
    const char *path = write_scratch_file("wall.obj", WALL, -1);
    struct scene_registry *replicas[2];
    struct load_result results[2];
    for (int i = 0; i < 2; i++)
        request_scene(replicas[i] = open_registry("shared", (struct scene_registry_options){0}, path),
                      scene_key, &results[i]);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_string_equal(results[0].scene->metadata->hash, results[1].scene->metadata->hash);
    for (int i = 0; i < 2; i++) {
        scene_ref_release(results[i].scene);
        close_registry(replicas[i]);
    }

    g_autoptr(GPtrArray) files = list_cache_files("shared");
    assert_int_equal(files->len, 1);
    for (int corrupted = 0; corrupted < 2; corrupted++) {
        assert_int_equal(corrupted ? truncate(files->pdata[0], 500) : 0, 0);
        struct scene_registry *registry = open_registry("shared", (struct scene_registry_options){0}, path);
        struct load_result result = load_sync(registry, scene_key);
        assert_int_equal(result.scene->metadata->triangle_count, 2);
        assert_int_equal(result.imported, corrupted);
        close_registry(registry);
    }
}

static void test_overrides_are_cached_separately_within_capacity(G_GNUC_UNUSED void **state)
{
    const char *path = write_scratch_file("wall.obj", WALL, -1);
    struct scene_registry_options options = {.cache_bytes = 7000};
    struct scene_registry *registry = open_registry("bounded", options, path);
    const struct scene *first = require_scene(registry, (struct scene_key){.scene = "wall"});
    assert_true(
        require_scene(registry, (struct scene_key){.scene = "wall", .unit = 0.5})->metadata->bounds.max[0] ==
        2);
    assert_true(
        require_scene(registry, (struct scene_key){.scene = "wall", .up = UP_Z})->metadata->bounds.min[2] ==
        -3);
    assert_cache_file_count("bounded", 2);
    assert_true(first->metadata->bounds.max[0] == 4);
    close_registry(registry);
}

static void test_added_layers_are_composed_and_refreshed(G_GNUC_UNUSED void **state)
{
    const char *path = write_scratch_file("map.obj", "v 5e6 0 0\nv 5000100 0 0\nv 5e6 0 100\nf 1 2 3\n", -1);
    struct scene_registry *registry = open_registry("layers", (struct scene_registry_options){0}, path);
    struct error error;
    assert_true(scene_registry_add_path(
        registry, write_scratch_file("near.obj", "v 5e6 0 0\nv 5e6 9 0\nv 5e6 0 1\nf 1 2 3\n", -1), &error));
    struct scene_key scene_key = {
        .scene = "map", .added_count = 2, .added = {{"block", "box"}, {"annex", "near"}}};
    const struct scene *scene = require_scene(registry, scene_key);
    const struct layer_metadata *layers = scene->metadata->layers;
    assert_int_equal(scene->metadata->triangle_count, 1);
    assert_true(!layers[0].added && layers[1].added && layers[1].triangle_count == 12);
    assert_true(layers[1].bounds.min[0] == 5000049.5 && layers[2].bounds.min[0] == 5e6);

    const struct scene *map = require_scene(registry, (struct scene_key){.scene = "map"});
    const struct scene *near = require_scene(registry, (struct scene_key){.scene = "near"});
    assert_int_equal(scene->tile_count, 3);
    assert_ptr_equal(scene->tiles[0].model, map->tiles->model);
    assert_ptr_equal(scene->tiles[2].model, near->tiles->model);
    assert_true(scene->tiles[1].layer == 1 && scene->tiles[1].origin[0] == 5000050);

    assert_ptr_equal(require_scene(registry, scene_key), scene);
    write_scratch_file("near.obj", WALL, -1);
    assert_int_equal(require_scene(registry, scene_key)->metadata->layers[2].triangle_count, 2);
    assert_load_error(
        load_sync(registry, (struct scene_key){.scene = "map", .added_count = 1, .added = {{"map", "box"}}}),
        ERROR_PARAMS, "layers.map.scene");
    assert_load_error(
        load_sync(registry,
                  (struct scene_key){.scene = "map", .added_count = 1, .added = {{"new", "../near"}}}),
        ERROR_NOT_FOUND, "layers.new.scene: no scene named \"../near\"");
    close_registry(registry);
}

static void add_scene_file(struct scene_registry *registry, const char *name, const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    assert_true(scene_registry_add_path(registry, write_scratch_file(name, json, -1), &(struct error){0}));
}

static struct layer_metadata add_to_scene(struct scene_registry *registry, const char *base,
                                          const char *added)
{
    struct scene_key scene_key = {.added_count = 1, .added = {{"new"}}};
    g_strlcpy(scene_key.scene, base, NAME_SIZE);
    g_strlcpy(scene_key.added[0].scene, added, NAME_SIZE);
    const struct scene_metadata *metadata = require_scene(registry, scene_key)->metadata;
    struct scene_key own_key = {0};
    g_strlcpy(own_key.scene, added, NAME_SIZE);
    assert_string_equal(metadata->added_hashes[0], require_scene(registry, own_key)->metadata->hash);
    return metadata->layers[metadata->layer_count - 1];
}

/* On the equator, longitude 6 is the border of UTM zones 31 and 32: easting 833978.56 and 166021.44. */
static void test_added_layers_are_reprojected(G_GNUC_UNUSED void **state)
{
    write_scratch_file("west.obj", "v 833978 0 -9\nv 833988 0 -9\nv 833978 9 -9\nf 1 2 3\n", -1);
    write_scratch_file("east.obj", "v 166021.44 0 -9\nv 166022 0 -9\nv 166022 9 -9\nf 1 2 3\n", -1);
    write_scratch_file("pole.obj", "v 0 0 0\nv 1 0 0\nv 0 9 0\nf 1 2 3\n", -1);
    const char *path = write_scratch_file(
        "tower.city.json",
        "{\"type\":\"CityJSON\",\"version\":\"1.0\",\"metadata\":{\"referenceSystem\":\"EPSG:32632\"},"
        "\"CityObjects\":{\"a\":{\"type\":\"Building\",\"geometry\":[{\"type\":\"MultiSurface\",\"lod\":1,"
        "\"boundaries\":[[[0,1,2]]]}]}},\"vertices\":[[166021.44,9,0],[166022,9,0],[166022,9,9]]}",
        -1);
    struct scene_registry *registry = open_registry("reprojection", (struct scene_registry_options){0}, path);
    add_scene_file(registry, "site.scene.json",
                   "{'layers':{'a':{'model':'west.obj','up':'y','crs':'EPSG:32631'}}}");
    add_scene_file(registry, "tiled.scene.json",
                   "{'crs':'EPSG:32632','layers':{'a':{'model':'eas?.obj','up':'y'}}}");
    add_scene_file(registry, "positioned.scene.json",
                   "{'crs':'EPSG:32632','layers':{'a':{'model':'pole.obj','origin':[166021.44,0,-9]}}}");
    static const char *const NAMES[] = {"tower", "tiled", "positioned"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        assert_near(add_to_scene(registry, "site", NAMES[i]).bounds.min[0], 833978.56, 0.01);
    assert_string_equal(require_scene(registry, (struct scene_key){.scene = "tower"})->metadata->crs,
                        "EPSG:32632");
    close_registry(registry);
}

static void test_added_layers_are_turned_to_view_north(G_GNUC_UNUSED void **state)
{
    /* True north is at the azimuth 30, and there is no site. */
    const char *text =
        replace_text(load_sample("../support/samples/frame.ifc"), "(48,45,0),(-9,30,0,0)", "$,$");
    struct scene_registry *registry =
        open_registry("north", (struct scene_registry_options){0}, write_scratch_file("frame.ifc", text, -1));
    assert_near(require_scene(registry, (struct scene_key){.scene = "frame"})->metadata->site.north, 30,
                1e-6);

    json_auto_t *patch =
        json_pack("{s{si} s{s{ss si}}}", "site", "north", 10, "layers", "new", "scene", "frame", "turn", 50);
    struct view view;
    struct scene_key scene_key;
    struct resolved_view resolved;
    assert_true(view_merge_patch(&view, NULL, patch, "box", &(struct error){0}));
    view_get_scene_key(&view, &scene_key);
    assert_true(
        view_resolve(&resolved, &view, require_scene(registry, scene_key)->metadata, &(struct error){0}));
    assert_near(resolved.params.layers[1].moved_from_local[2][0], sin(RADIANS(10 - 30 + 50)), 1e-6);
    resolved_view_clear(&resolved);
    view_clear(&view);
    close_registry(registry);
}

static void test_deleted_upload_is_removed_from_cache(G_GNUC_UNUSED void **state)
{
    struct error error;
    g_autofree char *data = data_directory_open(get_scratch_path("store"), &error);
    struct upload *upload = upload_new(data, "shed", "0123456789abcdef0123456789abcdef", "schüür.obj");
    g_mkdir_with_parents(upload->directory, 0700);
    assert_true(g_file_set_contents(upload->model_path, WALL, -1, NULL));
    struct scene_registry *registry =
        open_registry("store", (struct scene_registry_options){0}, write_scratch_file("wall.obj", WALL, -1));
    require_scene(registry, (struct scene_key){.scene = "wall"});

    struct load_result result = {0};
    scene_registry_validate_upload(registry, upload, &(struct scene_listener){on_done, NULL, &result, 0});
    uv_run(&loop, UV_RUN_DEFAULT);
    scene_ref_release(result.scene);
    assert_true(upload_publish(data, upload, false, &error));
    upload_free(upload);
    scene_registry_invalidate_upload(registry, "shed");
    assert_false(load_sync(registry, (struct scene_key){.scene = "shed"}).imported);
    assert_cache_file_count("store", 2);

    assert_true(upload_delete(data, "shed", &error));
    scene_registry_invalidate_upload(registry, "shed");
    assert_load_error(load_sync(registry, (struct scene_key){.scene = "shed"}), ERROR_NOT_FOUND, "shed");
    assert_cache_file_count("store", 1);
    close_registry(registry);
}

/* `import_seconds` 0 selects the default timeout. */
static struct scene_registry *open_registry_with_script(const char *commands, unsigned import_seconds)
{
    g_autofree char *text = g_strdup_printf("#!/bin/sh\n%s\n", commands);
    const char *script = write_scratch_file("importer.sh", text, -1);
    chmod(script, 0700);
    return open_registry(
        "scripts", (struct scene_registry_options){.importer = script, .import_seconds = import_seconds},
        get_scratch_path("odd.glb"));
}

static void test_importer_failure_reports_cause(G_GNUC_UNUSED void **state)
{
    const struct {
        const char *commands, *expected_message;
        enum error_code code;
    } cases[] = {
        {"ulimit -c 0; kill -SEGV $$", "odd.glb: the importer crashed (Segmentation fault)", ERROR_MODEL},
        {"exec /bin/sleep 60", "odd.glb: the import exceeded the timeout of 1 s", ERROR_LIMIT},
        {"for output; do :; done; echo junk >$output", "below the footer size", ERROR_SYSTEM},
        {"echo \"failed 0 token=$SHADECAST_TOKEN.\" >&2", "token=.", ERROR_MODEL},
    };
    setenv("SHADECAST_TOKEN", "kept from the importer", 1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct scene_registry *registry =
            open_registry_with_script(cases[i].commands, cases[i].code == ERROR_LIMIT ? 1 : 0);
        assert_load_error(load_sync(registry, (struct scene_key){.scene = "odd"}), cases[i].code,
                          cases[i].expected_message);
        close_registry(registry);
    }
    assert_cache_file_count("scripts", 0);
}

static void test_memory_limit_is_enforced(G_GNUC_UNUSED void **state)
{
    if (g_strcmp0(getenv("SHADECAST_SANITIZE"), "") > 0)
        skip();
    struct scene_registry *registry =
        open_registry("memory", (struct scene_registry_options){.import_memory_bytes = 40 << 20},
                      write_scratch_file("wall.obj", WALL, -1));
    assert_load_error(load_sync(registry, (struct scene_key){.scene = "demo-metro"}), ERROR_LIMIT,
                      "limit of 40 MiB");
    assert_int_equal(require_scene(registry, (struct scene_key){.scene = "wall"})->metadata->triangle_count,
                     2);
    close_registry(registry);
}

static void test_cancel_and_close_release_resources(G_GNUC_UNUSED void **state)
{
    struct scene_registry *registry =
        open_registry_with_script("echo progress 0.5 reading >&2; exec /bin/sleep 60", 0);
    struct load_result results[6];
    struct scene_request *requests[6];
    for (int i = 0; i < 6; i++)
        requests[i] = request_scene(
            registry,
            (struct scene_key){.scene = "odd", .unit = i, .added_count = i % 2, .added = {{"new", "box"}}},
            &results[i]);
    scene_request_cancel(requests[0]);
    for (int i = 1; i < 6; i++)
        while (!results[i].imported)
            uv_run(&loop, UV_RUN_ONCE);
    scene_request_cancel(requests[4]);
    scene_request_cancel(requests[5]);
    scene_registry_list_scenes(registry, NULL, NULL);
    close_registry(registry);
    for (int i = 0; i < 6; i++)
        assert_int_equal(results[i].call_count, 0);
    assert_cache_file_count("scripts", 0);
}

static void on_reading_progress(void *result, const char *stage, G_GNUC_UNUSED double fraction)
{
    ((struct load_result *)result)->imported |= g_str_equal(stage, "reading");
}

static void test_import_queue_is_fair_among_clients(G_GNUC_UNUSED void **state)
{
    enum { FLOOD_COUNT = 300 };
    const char *script =
        write_scratch_file("stall.sh", "#!/bin/sh\necho progress 0 reading >&2; exec /bin/sleep 60\n", -1);
    chmod(script, 0700);
    struct scene_registry *registry = open_registry(
        "fair", (struct scene_registry_options){.importer = script}, get_scratch_path("odd.glb"));
    struct load_result results[FLOOD_COUNT + 1] = {0};
    for (int i = 0; i <= FLOOD_COUNT; i++)
        scene_registry_acquire_scene(
            registry, &(struct scene_key){.scene = "odd", .unit = i + 1},
            &(struct scene_listener){on_done, on_reading_progress, &results[i], i < FLOOD_COUNT ? 1 : 2});

    /* The second client's import starts although none of the first client's ever ends. */
    while (!results[FLOOD_COUNT].imported && results[FLOOD_COUNT].call_count == 0)
        uv_run(&loop, UV_RUN_ONCE);
    assert_int_equal(results[FLOOD_COUNT].call_count, 0);
    assert_load_error(results[FLOOD_COUNT / 2], ERROR_BUSY, "this client has 64 imports waiting");
    close_registry(registry);
}

static void test_scene_memory_is_shared_among_clients(G_GNUC_UNUSED void **state)
{
    enum { POOL_BYTES = 2 << 20, SHARE_COUNT = 4 }; /* half of the pool, at 256 KiB each */
    memory_limit_set_host_bytes(8 * POOL_BYTES);
    struct scene_registry *registry =
        open_registry("shares", (struct scene_registry_options){.import_memory_bytes = 1 << 30},
                      write_scratch_file("wall.obj", WALL, -1));
    memory_limit_set_host_bytes(0);

    /* The first client's last scene exceeds its share, which leaves room for the second client's. */
    struct load_result results[SHARE_COUNT + 3] = {0};
    for (int i = 0; i < SHARE_COUNT + 3; i++) {
        /* A scene that only a cache holds is evicted for the first client's retry. */
        if (i == SHARE_COUNT + 2)
            for (int held = 0; held < 2; held++) {
                scene_ref_retain_cached(results[held].scene);
                scene_ref_release(results[held].scene);
            }
        scene_registry_acquire_scene(
            registry, &(struct scene_key){.scene = "wall", .unit = i + 1},
            &(struct scene_listener){on_done, on_progress, &results[i], i == SHARE_COUNT + 1 ? 2 : 1});
        uv_run(&loop, UV_RUN_DEFAULT);
        assert_int_equal(results[i].scene != NULL, i != SHARE_COUNT);
        assert_in_range(scene_registry_get_used_bytes(registry), 1, POOL_BYTES);
    }
    assert_load_error(results[SHARE_COUNT], ERROR_BUSY, "share of the 2 MiB for scenes");
    for (int i = 0; i < SHARE_COUNT + 3; i++) {
        if (!results[i].scene)
            continue;
        assert_int_equal(scene_ref_is_current(results[i].scene), i >= 2);
        (i < 2 ? scene_ref_release_cached : scene_ref_release)(results[i].scene);
    }
    close_registry(registry);
}

static void test_add_path_rejects_duplicates_and_non_models(G_GNUC_UNUSED void **state)
{
    struct error error;
    struct scene_registry *registry =
        open_registry("names", (struct scene_registry_options){0}, get_scratch_path("one.glb"));
    assert_string_equal(scene_registry_get_default_name(registry), "one");
    assert_true(scene_registry_add_path(registry, get_scratch_path("./one.glb"), &error));
    assert_false(scene_registry_add_path(registry, get_scratch_path("one.OBJ"), &error));
    assert_int_equal(error.code, ERROR_EXISTS);
    assert_false(scene_registry_add_path(registry, write_scratch_file("notes.txt", "", 0), &error));
    mkdir(get_scratch_path("empty"), 0700);
    assert_false(scene_registry_add_path(registry, get_scratch_path("empty"), &error));
    assert_true(scene_registry_is_name_reserved(registry, "box") &&
                !scene_registry_is_name_reserved(registry, "two"));
    close_registry(registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_changed_source_is_reimported),
        cmocka_unit_test(test_replicas_share_and_repair_cache),
        cmocka_unit_test(test_overrides_are_cached_separately_within_capacity),
        cmocka_unit_test(test_added_layers_are_composed_and_refreshed),
        cmocka_unit_test(test_added_layers_are_reprojected),
        cmocka_unit_test(test_added_layers_are_turned_to_view_north),
        cmocka_unit_test(test_deleted_upload_is_removed_from_cache),
        cmocka_unit_test(test_importer_failure_reports_cause),
        cmocka_unit_test(test_memory_limit_is_enforced),
        cmocka_unit_test(test_cancel_and_close_release_resources),
        cmocka_unit_test(test_import_queue_is_fair_among_clients),
        cmocka_unit_test(test_scene_memory_is_shared_among_clients),
        cmocka_unit_test(test_add_path_rejects_duplicates_and_non_models),
    };
    uv_loop_init(&loop);
    int failures = cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
    return uv_loop_close(&loop) != 0 || failures != 0;
}
