#include "server/storage/token.h"

#include <sys/stat.h>

#include "common/base/log.h"
#include "server/storage/file_io.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

bool token_validate(const char *token, const char *source, struct error *error)
{
    bool valid = *token && strlen(token) <= TOKEN_MAX_BYTES;
    for (const char *cursor = token; valid && *cursor; cursor++)
        valid = g_ascii_isgraph(*cursor);
    return valid || error_set(error, ERROR_PARAMS,
                              "the token in %s must be 1 to %d ASCII characters without spaces; "
                              "`openssl rand -hex 24` generates one",
                              source, TOKEN_MAX_BYTES);
}

bool token_read(const char *file, const char *variable, char **token, struct error *error)
{
    *token = NULL;
    g_autofree char *text = file ? NULL : g_strdup(g_getenv(variable));
    g_autoptr(GError) read_error = NULL;
    if (file && !g_file_get_contents(file, &text, NULL, &read_error))
        return error_set(error, ERROR_SYSTEM, "cannot read the token: %s", read_error->message);
    if (!file && (!text || !*text))
        return true;

    struct stat status;
    if (file && stat(file, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IROTH))
        log_warning("every user of this machine can read the token in %s; chmod 600 it", file);
    char *stripped = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    if (!token_validate(g_strstrip(stripped), file ? file : variable, error))
        return false;
    *token = g_strdup(stripped);
    return true;
}

char *token_generate(void)
{
    return random_generate_hex(24);
}

char *token_load_or_create(const char *data_directory, struct error *error)
{
    g_autofree char *path = g_build_filename(data_directory, "token", NULL);
    g_autofree char *generated = token_generate();
    /* If replicas race to create the file, one succeeds and all read its token. */
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !file_write_atomically(path, generated, false, error) &&
        error->code != ERROR_EXISTS)
        return NULL;
    chmod(path, 0600); /* a restored backup may have lost the mode */
    char *token;
    return token_read(path, NULL, &token, error) ? token : NULL;
}
