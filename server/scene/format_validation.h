/* Validates a prepared file. The importer parses untrusted models, so its output is untrusted too, even with
 * correct checksums. An error names the record, the field and its value. */
#pragma once

#include "server/scene/format.h"

/* Checks the magic, the version, and that the tables end where the footer of a file of `file_size` starts. */
bool format_validate_footer(const struct format_footer *footer, uint64_t file_size, struct error *error);
/* Checks every index and range in the tables. The footer must be valid. */
bool format_validate_tables(const struct format_tables *tables, struct error *error);
/* Checks every index and range in a decoded page of a model with valid tables. */
bool format_validate_page(const struct prepared_model *model, const struct page_info *info, const void *page,
                          struct error *error);
