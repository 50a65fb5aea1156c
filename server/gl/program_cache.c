#include "server/gl/program_cache.h"

#include <glib.h>

#include "common/base/embedded.h"

extern const struct embedded_file shader_files[];

static const char *const variant_names[VARIANT_COUNT] = {
#define VARIANT(name) #name,
#include "common/gpu/shader_variants.def"
#undef VARIANT
};

#define MAX_STAGES 2

struct cached_shader {
    GLenum stages[MAX_STAGES];
    GString *sources[MAX_STAGES];
    unsigned used_variant_mask; /* the variant macros that occur in its source */
    GHashTable *programs;       /* by variant */
};

struct program_cache {
    GHashTable *shaders; /* by the address of the name, because a pass looks up a hundred */
};

/* Expands #include, which GLSL lacks. Each file is included once, at its first directive. */
static void append_source_file(GString *source, const char *path, GHashTable *included)
{
    const struct embedded_file *file = embedded_find_file(shader_files, path);
    g_assert(file);
    if (!g_hash_table_add(included, (void *)file))
        return;
    g_auto(GStrv) lines = g_strsplit(file->data, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "#include \"")) {
            g_auto(GStrv) parts = g_strsplit(*line, "\"", 3);
            append_source_file(source, parts[1], included);
        } else if (!g_str_has_prefix(*line, "#include <")) {
            g_string_append_printf(source, "%s\n", *line);
        }
    }
}

static void load_stage(struct cached_shader *shader, int index, GLenum stage, const char *name)
{
    g_autoptr(GHashTable) included = g_hash_table_new(NULL, NULL);
    g_autofree char *path = g_strconcat("shaders/", name, NULL);
    GString *source = g_string_new(NULL);
    append_source_file(source, "shaders/lib/extensions.glsl", included);
    append_source_file(source, path, included);
    for (int i = 0; i < VARIANT_COUNT; i++)
        if (strstr(source->str, variant_names[i]))
            shader->used_variant_mask |= 1U << i;
    shader->stages[index] = stage;
    shader->sources[index] = source;
}

static void delete_program(void *program)
{
    glDeleteProgram(((struct gl_program *)program)->name);
    g_free(program);
}

static struct cached_shader *load_shader(const char *name)
{
    struct cached_shader *shader = g_new0(struct cached_shader, 1);
    shader->programs = g_hash_table_new_full(NULL, NULL, NULL, delete_program);
    if (g_str_has_suffix(name, ".comp")) {
        load_stage(shader, 0, GL_COMPUTE_SHADER, name);
    } else {
        g_autofree char *fragment = g_strdup_printf("%.*sfrag", (int)(strlen(name) - strlen("vert")), name);
        load_stage(shader, 0, GL_VERTEX_SHADER, name);
        load_stage(shader, 1, GL_FRAGMENT_SHADER, fragment);
    }
    return shader;
}

static void free_shader(void *data)
{
    struct cached_shader *shader = data;
    for (int i = 0; i < MAX_STAGES && shader->sources[i]; i++)
        g_string_free(shader->sources[i], TRUE);
    g_hash_table_destroy(shader->programs);
    g_free(shader);
}

static GLuint build_program(const struct cached_shader *shader, const char *name, unsigned variant,
                            struct error *error)
{
    g_autoptr(GString) preamble = g_string_new("#version 450 core\n");
    for (int i = 0; i < VARIANT_COUNT; i++)
        g_string_append_printf(preamble, "#define %s %u\n", variant_names[i], variant >> i & 1);

    char log[sizeof error->message] = "";
    GLint succeeded = GL_TRUE;
    GLuint program = glCreateProgram();
    for (int i = 0; i < MAX_STAGES && shader->sources[i] && succeeded; i++) {
        GLuint stage = glCreateShader(shader->stages[i]);
        glShaderSource(stage, 2, (const char *[]){preamble->str, shader->sources[i]->str}, NULL);
        glCompileShader(stage);
        glGetShaderiv(stage, GL_COMPILE_STATUS, &succeeded);
        glGetShaderInfoLog(stage, sizeof log, NULL, log);
        glAttachShader(program, stage);
        glDeleteShader(stage);
    }
    if (succeeded) {
        glLinkProgram(program);
        glGetProgramiv(program, GL_LINK_STATUS, &succeeded);
        glGetProgramInfoLog(program, sizeof log, NULL, log);
    }
    if (succeeded)
        return program;
    glDeleteProgram(program);
    error_set(error, ERROR_DEVICE, "the GL driver cannot compile %s: %s", name, log);
    return 0;
}

struct program_cache *program_cache_create(void)
{
    struct program_cache *cache = g_new(struct program_cache, 1);
    cache->shaders = g_hash_table_new_full(NULL, NULL, NULL, free_shader);
    return cache;
}

void program_cache_destroy(struct program_cache *cache)
{
    g_hash_table_destroy(cache->shaders);
    g_free(cache);
}

const struct gl_program *program_cache_get_program(struct program_cache *cache, const char *name,
                                                   unsigned variant, struct error *error)
{
    struct cached_shader *shader = g_hash_table_lookup(cache->shaders, name);
    if (!shader) {
        shader = load_shader(name);
        g_hash_table_insert(cache->shaders, (void *)name, shader);
    }
    variant &= shader->used_variant_mask;
    struct gl_program *program = g_hash_table_lookup(shader->programs, GUINT_TO_POINTER(variant));
    if (program)
        return program;
    GLuint program_name = build_program(shader, name, variant, error);
    if (!program_name)
        return NULL;
    program = g_new0(struct gl_program, 1);
    program->name = program_name;
    gl_program_query_interface(program);
    g_hash_table_insert(shader->programs, GUINT_TO_POINTER(variant), program);
    return program;
}
