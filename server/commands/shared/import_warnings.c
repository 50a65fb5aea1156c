#include "server/commands/shared/import_warnings.h"

#include <glib.h>

#include "common/base/log.h"
#include "common/protocol/import_report.h"

static void log_import_warning(G_GNUC_UNUSED void *context, const char *label, const char *warning)
{
    log_warning("%s: %s", label, warning);
}

void import_warnings_log(const char *scene_name, json_t *report)
{
    import_report_visit_warnings(report, scene_name, log_import_warning, NULL);
}
