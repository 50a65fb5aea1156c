#include "server/commands/shared/site_option.h"

#include <glib.h>

bool site_option_apply(json_t *view, const char *text, struct error *error)
{
    static const char *const names[] = {"latitude", "longitude", "north"};
    if (!text)
        return true;
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    json_auto_t *site = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(names) && parts[i]; i++) {
        char *end;
        double number = g_ascii_strtod(g_strstrip(parts[i]), &end);
        if (end != parts[i] && !*end)
            json_object_set_new(site, names[i], json_real(number));
    }
    if (json_object_size(site) < 2 || json_object_size(site) != g_strv_length(parts))
        return error_set(error, ERROR_PARAMS,
                         "--site takes LATITUDE,LONGITUDE or LATITUDE,LONGITUDE,NORTH in degrees, not \"%s\"",
                         text);
    json_auto_t *patch = json_pack("{sO}", "site", site);
    json_object_update_recursive(view, patch);
    return true;
}
