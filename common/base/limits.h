/* The documented limits. server.info and the docs are generated from these tables. */
#pragma once

#include <stdint.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* X(constant, name in server.info, value, meaning) */
#define STATED_LIMITS(X)                                                                                     \
    X(LIMIT_MESSAGE_BYTES, message_bytes, 1024 * 1024, "Bytes in one request")                               \
    X(LIMIT_JSON_DEPTH, json_depth, 32, "Nesting of arrays and objects in a request")                        \
    X(LIMIT_IMAGE_SIDE, image_side, 8192, "Pixels along each side of an image")                              \
    X(LIMIT_SAMPLES, samples, 1024, "Passes averaged into one image")                                        \
    X(LIMIT_PERIOD_STEPS, period_steps, 110000, "Steps in a period: a year in steps of five minutes")        \
    X(LIMIT_POLYGON_CORNERS, polygon_corners, 10000, "Vertices of a polygon")                                \
    X(LIMIT_GENERATED_SENSORS, generated_sensors, 250000, "Sensors generated on objects by one request")     \
    X(LIMIT_STUDY_AREAS, study_areas, 500, "Areas in a study")                                               \
    X(LIMIT_STUDY_WINDOWS, study_windows, 10000, "Windows in a study")                                       \
    X(LIMIT_STUDY_FIGURES, study_figures, 1000, "Plans and maps in a study")                                 \
    X(LIMIT_SAVED_STUDIES, saved_studies, 500, "Study documents in the data directory")                      \
    X(LIMIT_WEATHER_FILES, weather_files, 500, "Weather files in the data directory")                        \
    X(LIMIT_INPUT_FILE_BYTES, input_file_bytes, 32 * 1024 * 1024, "Bytes in a weather, area or window file") \
    X(LIMIT_REQUESTS, requests_in_flight, 4096, "Pending requests on one connection")                        \
    X(LIMIT_REQUEST_BYTES, request_bytes_in_flight, 32 * 1024 * 1024, "Bytes in those requests together")    \
    X(LIMIT_UNACKED_FRAMES, unacknowledged_frames, 16, "Frames sent ahead of a stream's acks")               \
    X(LIMIT_UNREAD_BYTES, unread_bytes, 64 * 1024 * 1024, "Bytes of responses queued for one client")        \
    X(LIMIT_NAME_BYTES, name_bytes, 127, "Bytes in the name of a scene, a saved view or a person")           \
    X(LIMIT_SAVED_VIEWS, saved_views, 2000, "Saved views in the data directory")                             \
    X(LIMIT_SCENE_FILES, scene_files, 16384, "Model files in one scene")                                     \
    X(LIMIT_SCENE_TILES, scene_tiles, 65536, "Tiles in one scene")                                           \
    X(LIMIT_SCENE_OBJECTS, scene_objects, 16777215, "Objects in one scene")                                  \
    X(LIMIT_SCENE_MEGATRIANGLES, scene_megatriangles, 100000,                                                \
      "Millions of triangles in one scene, instances included")                                              \
    X(LIMIT_VIEW_OBJECTS, view_objects, 10000, "Ids in a view's objects.hidden or objects.selected")         \
    X(LIMIT_UPLOAD_FILES, upload_files, 10000, "Files in one uploaded model")

#define LIMIT_CONSTANT(constant, name, value, meaning) constant = (value),
enum { STATED_LIMITS(LIMIT_CONSTANT) };
#undef LIMIT_CONSTANT

#define LIMIT_SCENE_TRIANGLES (LIMIT_SCENE_MEGATRIANGLES * UINT64_C(1000000))

/* X(field and name in server.info, default, meaning): limits set by `serve` options. */
#define ADJUSTABLE_LIMITS(X)                                                                                 \
    X(connections, 1000, "Connections open at once")                                                         \
    X(memory_bytes, DEFAULT_MEMORY_BYTES, "Bytes in all clients' requests and replies together")             \
    X(payload_bytes, DEFAULT_MEMORY_BYTES / 4,                                                               \
      "Bytes in the payload of one request: a quarter of memory_bytes")                                      \
    X(upload_bytes, 8 * GIB, "Bytes in one uploaded model")                                                  \
    X(disk_bytes, 100 * GIB, "Bytes in all uploaded models together")

#define LIMIT_FIELD(name, value, meaning) int64_t name;
struct limits {
    ADJUSTABLE_LIMITS(LIMIT_FIELD)
};
#undef LIMIT_FIELD

#define LIMIT_DEFAULT(name, value, meaning) .name = (value),
#define DEFAULT_MEMORY_BYTES (3 * GIB / 2) /* less on a small host: see memory_limit.h */
#define DEFAULT_LIMITS ((struct limits){ADJUSTABLE_LIMITS(LIMIT_DEFAULT)})
