#include "common/protocol/import_report.h"

#include <glib.h>

void import_report_visit_warnings(json_t *report, const char *label, import_warning_visitor *visit,
                                  void *context)
{
    json_t *warnings = json_object_get(report, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            visit(context, label, json_string_value(json_array_get(warnings, i)));
    json_int_t omitted_count = json_integer_value(json_object_get(report, "more_warnings"));
    if (omitted_count) {
        g_autofree char *warning =
            g_strdup_printf("%" JSON_INTEGER_FORMAT " more warnings of these kinds", omitted_count);
        visit(context, label, warning);
    }

    const char *layer_name;
    json_t *layer_report;
    json_object_foreach(json_object_get(report, "models"), layer_name, layer_report)
    {
        g_autofree char *layer_label = g_strdup_printf("%s, layer %s", label, layer_name);
        import_report_visit_warnings(layer_report, layer_label, visit, context);
    }
}
