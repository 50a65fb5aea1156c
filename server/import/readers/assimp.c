/* The unit and up axis of each Assimp format. */
#include "server/import/readers/assimp.h"

#include <math.h>

#include "server/import/readers/assimp_input.h"
#include "server/import/readers/back_faces.h"
#include "server/import/readers/json_getters.h"

static const struct affine X_UP_TO_Y_UP = {{{0, -1, 0, 0}, {1, 0, 0, 0}, {0, 0, 1, 0}}};
static const struct affine FLIP_UP_AXIS = {{{1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, -1, 0}}};

static double convert_metadata_number(const struct aiMetadataEntry *entry, double fallback)
{
    if (entry->mType == AI_BOOL)
        return *(bool *)entry->mData;
    if (entry->mType == AI_INT32)
        return *(int32_t *)entry->mData;
    if (entry->mType == AI_FLOAT)
        return assimp_snap_value(*(float *)entry->mData, 0);
    return entry->mType == AI_DOUBLE ? *(double *)entry->mData : fallback;
}

double assimp_get_metadata_number(const struct aiMetadata *metadata, const char *key, double fallback)
{
    for (size_t i = 0; metadata && i < metadata->mNumProperties; i++)
        if (g_str_equal(metadata->mKeys[i].data, key))
            return convert_metadata_number(&metadata->mValues[i], fallback);
    return fallback;
}

/* Assimp's metadata mixes user-defined properties with those of every FbxNode, without their flags. */
static bool is_builtin_property(const char *key)
{
    static GRegex *regex;
    if (!regex)
        regex = g_regex_new(
            "^((Translation|Rotation|Scaling)(Active|Order|SpaceForLimitOnly|Stiffness[XYZ]|(Min|Max)[XYZ]?)|"
            "(M(in|ax)Damp(Range|Strength)|PreferedAngle)[XYZ]|AxisLen|Collada_s?id|currentUVSet|"
            "DefaultAttributeIndex|filmboxTypeID|Freeze|InheritType|IsNull|lockInfluenceWeights|LODBox|"
            "LookAtProperty|MaxHandle|NegativePercentShapeSupport|QuaternionInterpolate|Show|UDP3DSMAX|"
            "UpVectorProperty|Visibility( Inheritance)?|mr [a-z ]+)$",
            G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    return g_regex_match(regex, key, 0, NULL);
}

/* Returns a new value, or NULL for an empty string and for a type that is not a scalar. */
static json_t *convert_metadata_entry(const struct aiMetadataEntry *entry)
{
    const struct aiString *text = entry->mData;
    if (entry->mType == AI_AISTRING)
        return text->length > 0 ? json_make_valid_string(text->data, text->length) : NULL;
    return entry->mType == AI_BOOL ? json_boolean(*(bool *)entry->mData)
                                   : json_make_number(convert_metadata_number(entry, NAN));
}

json_t *assimp_read_node_attributes(const struct aiNode *node)
{
    const struct aiMetadata *metadata = node->mMetaData;
    json_t *attributes = json_object();
    for (size_t i = 0; metadata && i < metadata->mNumProperties; i++)
        if (!is_builtin_property(metadata->mKeys[i].data))
            json_object_set_new(attributes, metadata->mKeys[i].data,
                                convert_metadata_entry(&metadata->mValues[i]));
    return attributes;
}

/* Each read_*_frame function fills `frame` and returns the root node's transform within it. */
static struct affine read_fbx_frame(struct file_frame *frame, assimp_scene *scene)
{
    double axis = assimp_get_metadata_number(scene->mMetaData, "UpAxis", 1);
    frame->unit = assimp_get_metadata_number(scene->mMetaData, "UnitScaleFactor", 1) / 100;
    frame->up = axis == 2 ? UP_Z : UP_Y;
    struct affine root = axis == 0 ? X_UP_TO_Y_UP : AFFINE_IDENTITY;
    return assimp_get_metadata_number(scene->mMetaData, "UpAxisSign", 1) < 0
               ? affine_compose(FLIP_UP_AXIS, root)
               : root;
}

static struct affine read_collada_frame(struct file_frame *frame, assimp_scene *scene, GBytes *bytes)
{
    frame->unit = assimp_get_node_transform(scene->mRootNode, scene->mRootNode).m[0][0];
    g_autoptr(GMatchInfo) axis = text_find_match(bytes, "<up_axis>\\s*(?:(X)|(Z)|Y)_UP");
    int groups = axis ? g_match_info_get_match_count(axis) - 1 : 0;
    frame->up = groups == 2 ? UP_Z : UP_Y;
    return groups == 1 ? X_UP_TO_Y_UP : AFFINE_IDENTITY;
}

static bool read_with_precision_split(struct model_file *file, struct assimp_input *input,
                                      struct error *error)
{
    g_autoptr(assimp_scene) plain = assimp_import_scene(file, input->plain, error);
    g_autoptr(assimp_scene) folded =
        plain && input->folded ? assimp_import_scene(file, input->folded, error) : NULL;
    if (!plain || (input->folded && !folded))
        return false;
    assimp_input_clear(input);
    struct affine root = file->format == FORMAT_FBX ? read_fbx_frame(&file->frame, plain)
                                                    : read_collada_frame(&file->frame, plain, file->bytes);
    return assimp_add_scene(file, (struct assimp_scene_pair){plain, folded ? folded : plain}, root, error);
}

bool assimp_read_file(struct model_file *file, struct error *error)
{
    struct assimp_input input;
    bool ok = assimp_input_prepare(file->format, file->bytes, &input, error) &&
              read_with_precision_split(file, &input, error);
    assimp_input_clear(&input);
    g_autoptr(GMatchInfo) sketchup = ok && file->format == FORMAT_COLLADA
                                         ? text_find_match(file->bytes, "<authoring_tool>[^<]*SketchUp")
                                         : NULL;
    if (sketchup)
        back_faces_remove_all(file);
    return ok && ((file->frame.unit > 0 && isfinite(file->frame.unit)) ||
                  REJECT_MODEL(error, "unit %g is not a positive finite number", file->frame.unit));
}
