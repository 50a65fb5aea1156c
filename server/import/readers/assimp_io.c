/* Assimp's file I/O callbacks, which give it only the model's own bytes. */
#include <assimp/cfileio.h>
#include <assimp/config.h>

#include "server/import/readers/assimp.h"

struct assimp_io_context {
    const char *name; /* the model's file name as passed to Assimp */
    GBytes *bytes;
};

struct assimp_memory_stream {
    struct aiFile callbacks;
    GBytes *bytes;
    size_t position;
};

static size_t get_stream_size(struct aiFile *file)
{
    return g_bytes_get_size(((struct assimp_memory_stream *)file)->bytes);
}

static size_t get_stream_position(struct aiFile *file)
{
    return ((struct assimp_memory_stream *)file)->position;
}

static size_t read_stream(struct aiFile *file, char *out, size_t size, size_t count)
{
    struct assimp_memory_stream *stream = (struct assimp_memory_stream *)file;
    count = size ? MIN(count, (get_stream_size(file) - stream->position) / size) : 0;
    if (count > 0)
        memcpy(out, (const char *)g_bytes_get_data(stream->bytes, NULL) + stream->position, size * count);
    stream->position += size * count;
    return count;
}

static enum aiReturn seek_stream(struct aiFile *file, size_t offset, enum aiOrigin origin)
{
    if (origin != aiOrigin_SET)
        offset += origin == aiOrigin_CUR ? get_stream_position(file) : get_stream_size(file);
    if (offset > get_stream_size(file))
        return aiReturn_FAILURE;
    ((struct assimp_memory_stream *)file)->position = offset;
    return aiReturn_SUCCESS;
}

static struct aiFile *open_stream(struct aiFileIO *io, const char *name, const char *mode G_GNUC_UNUSED)
{
    struct assimp_io_context *context = (struct assimp_io_context *)io->UserData;
    if (!g_str_equal(name, context->name))
        return NULL;
    struct assimp_memory_stream stream = {{.ReadProc = read_stream,
                                           .TellProc = get_stream_position,
                                           .FileSizeProc = get_stream_size,
                                           .SeekProc = seek_stream},
                                          g_bytes_ref(context->bytes),
                                          0};
    return g_memdup2(&stream, sizeof stream);
}

static void close_stream(struct aiFileIO *io G_GNUC_UNUSED, struct aiFile *file)
{
    if (file)
        g_bytes_unref(((struct assimp_memory_stream *)file)->bytes);
    g_free(file);
}

assimp_scene *assimp_import_scene(struct model_file *file, GBytes *bytes, struct error *error)
{
    static const struct {
        const char *name;
        int value;
    } SETTINGS[] = {
        {AI_CONFIG_IMPORT_NO_SKELETON_MESHES, 1},  {AI_CONFIG_IMPORT_COLLADA_IGNORE_UP_DIRECTION, 1},
        {AI_CONFIG_IMPORT_FBX_READ_ANIMATIONS, 0}, {AI_CONFIG_IMPORT_FBX_READ_CAMERAS, 0},
        {AI_CONFIG_IMPORT_FBX_READ_LIGHTS, 0},     {AI_CONFIG_IMPORT_COLLADA_USE_COLLADA_NAMES, 1},
    };
    struct aiPropertyStore *settings = aiCreatePropertyStore();
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++)
        aiSetImportPropertyInteger(settings, SETTINGS[i].name, SETTINGS[i].value);
    const char *name = file->format == FORMAT_FBX ? "model.fbx" : "model.dae";
    struct assimp_io_context context = {name, bytes};
    struct aiFileIO io = {open_stream, close_stream, (aiUserData)&context};
    assimp_scene *scene = aiImportFileExWithProperties(name, 0, &io, settings);
    aiReleasePropertyStore(settings);
    if (!scene)
        error_set(error, ERROR_MODEL, "not valid %s: %s", model_get_format_name(file->format),
                  aiGetErrorString());
    return scene;
}
