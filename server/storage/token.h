/* Access tokens. Free returned strings with g_free. */
#pragma once

#include "common/base/error.h"

/* The longest token whose base64 form fits in libwebsockets' subprotocol list. */
enum { TOKEN_MAX_BYTES = 80 };

/* Reads `file`, or if that is NULL the environment's `variable`. With neither, succeeds with a NULL token. */
bool token_read(const char *file, const char *variable, char **token, struct error *error);

/* `source` names the file or environment variable in the error message. */
bool token_validate(const char *token, const char *source, struct error *error);

char *token_generate(void);

/* Returns the token stored in `data_directory`, generating it on first use. NULL on failure. */
char *token_load_or_create(const char *data_directory, struct error *error);
