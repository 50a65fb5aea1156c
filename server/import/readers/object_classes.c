#include "server/import/readers/object_classes.h"

#include "common/base/json_text.h"

enum object_class object_classes_classify_type(const char *type)
{
    static const struct {
        const char *prefix;
        enum object_class object_class;
    } TYPES[] = {
        {"Building", OBJECT_BUILDING},
        {"Bridge", OBJECT_BRIDGE},
        {"Road", OBJECT_ROAD},
        {"Railway", OBJECT_ROAD},
        {"Track", OBJECT_ROAD},
        {"Square", OBJECT_ROAD},
        {"Transport", OBJECT_ROAD},
        {"Water", OBJECT_WATER},
        {"TINRelief", OBJECT_TERRAIN},
        {"ReliefFeature", OBJECT_TERRAIN},
        {"LandUse", OBJECT_TERRAIN},
        {"PlantCover", OBJECT_VEGETATION},
        {"SolitaryVegetation", OBJECT_VEGETATION},
        {"IfcSite", OBJECT_TERRAIN},
        {"IfcEarthworks", OBJECT_TERRAIN},
        {"IfcRoad", OBJECT_ROAD},
        {"IfcPavement", OBJECT_ROAD},
        {"IfcCourse", OBJECT_ROAD},
        {"IfcKerb", OBJECT_ROAD},
        {"IfcBridge", OBJECT_BRIDGE},
        {"Ifc", OBJECT_BUILDING},
    };
    for (size_t i = 0; type && i < G_N_ELEMENTS(TYPES); i++)
        if (g_str_has_prefix(type, TYPES[i].prefix))
            return TYPES[i].object_class;
    return OBJECT_OTHER;
}

bool object_classes_is_virtual_type(const char *type)
{
    static const char *const TYPES[] = {
        "CityObjectGroup",       "ClosureSurface", "WaterClosureSurface", "TrafficSpace",
        "AuxiliaryTrafficSpace", "ClearanceSpace", "GenericLogicalSpace", NULL};
    return type && g_strv_contains(TYPES, type);
}

static bool is_word_in_list(const char *word, const char *list)
{
    char padded[32];
    g_snprintf(padded, sizeof padded, " %.28s ", word);
    return strstr(list, padded) != NULL;
}

static enum object_class classify_word(const char *word)
{
    static const char *const WORDS[OBJECT_CLASS_COUNT] = {
        [OBJECT_OTHER] = "",
        [OBJECT_TERRAIN] = " terrain ground topo topography toposolid toposurface relief dem dtm landscape ",
        [OBJECT_ROAD] = " road roads street streets pavement sidewalk sidewalks ",
        [OBJECT_WATER] = " water river lake sea canal ",
        [OBJECT_BUILDING] = " building buildings bldg house houses block blocks tower towers massing ",
        [OBJECT_BRIDGE] = " bridge bridges ",
        [OBJECT_VEGETATION] = " tree trees vegetation bush bushes shrub hedge forest canopy ",
    };
    for (int i = 0; i < OBJECT_CLASS_COUNT; i++)
        if (is_word_in_list(word, WORDS[i]))
            return (enum object_class)i;
    return OBJECT_OTHER;
}

/* The last word decides, as in "street tree". The first word of "water tank" or "ground floor" does not. */
enum object_class object_classes_classify_name(const char *name)
{
    char text[128];
    size_t length = 0;
    for (const char *c = name; *c && length + 3 < sizeof text; c++) {
        if (c > name && g_ascii_isupper(*c) && g_ascii_islower(c[-1]))
            text[length++] = ' ';
        text[length++] = g_ascii_isalpha(*c) ? g_ascii_tolower(*c) : ' ';
    }
    text[length] = '\0';
    const char *first = NULL;
    const char *last = NULL;
    for (char *state, *word = strtok_r(text, " ", &state); word; word = strtok_r(NULL, " ", &state)) {
        if (word[1] && !is_word_in_list(word, " mesh plane object node geometry surface model tile rpc ")) {
            first = first ? first : word;
            last = word;
        }
    }
    if (!last)
        return OBJECT_OTHER;
    /* "Wall_Ground" and "Door_Street" name a storey and a side, and "Entrance canopy" a roof. */
    enum object_class last_class = classify_word(last);
    bool is_ambiguous = last_class == OBJECT_TERRAIN || last_class == OBJECT_ROAD ||
                        last_class == OBJECT_WATER || g_str_equal(last, "canopy");
    if (last_class != OBJECT_OTHER && (!is_ambiguous || first == last || g_str_equal(last, "terrain")))
        return last_class;
    return is_word_in_list(first,
                           " terrain toposolid building buildings tree trees shrub forest vegetation bridge ")
               ? classify_word(first)
               : OBJECT_OTHER;
}

/* Revit names an element "FAMILY:TYPE:ID". */
static enum object_class classify_ifc_names(const json_t *attributes)
{
    static const char *const KEYS[] = {"predefined_type", "object_type", "type_name", "name"};
    enum object_class object_class = OBJECT_OTHER;
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS) && object_class == OBJECT_OTHER; i++) {
        const char *name = json_get_text(attributes, KEYS[i], "");
        g_autofree char *family = g_strndup(name, strcspn(name, ":"));
        object_class = object_classes_classify_name(family);
    }
    return object_class;
}

enum object_class object_classes_classify_node(const char *name, const json_t *attributes)
{
    if (json_is_string(json_object_get(attributes, "class")))
        return object_classes_classify_name(json_get_text(attributes, "class", ""));
    const char *type = json_get_text(attributes, "type", "");
    if (g_str_equal(type, "IfcGeographicElement"))
        return classify_ifc_names(attributes);
    /* IFC2X3 has no entity for plants or terrain, so writers use proxies. */
    enum object_class proxy_class =
        g_str_equal(type, "IfcBuildingElementProxy") ? classify_ifc_names(attributes) : OBJECT_OTHER;
    if (proxy_class == OBJECT_VEGETATION || proxy_class == OBJECT_TERRAIN)
        return proxy_class;
    enum object_class type_class = object_classes_classify_type(type);
    return type_class != OBJECT_OTHER ? type_class : object_classes_classify_name(name);
}

bool object_classes_is_glazing_type(const char *type)
{
    static const char *const TYPES[] = {"IfcWindow",
                                        "IfcWindowStandardCase",
                                        "IfcDoor",
                                        "IfcDoorStandardCase",
                                        "IfcCurtainWall",
                                        "IfcPlate",
                                        "IfcPlateStandardCase",
                                        "IfcRailing",
                                        "IfcRoof",
                                        NULL};
    return type && g_strv_contains(TYPES, type);
}
