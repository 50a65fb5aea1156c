#include "common/view/view_schema.h"

#include "common/base/limits.h"
#include "common/view/view.h"

/* Descriptor initializers for members of the struct type that OWNER expands to. */
#define ROW(member, kind, label) DESCRIBE_FIELD(OWNER, member, kind), .title = (label)
#define RANGE(low, high) .min = (low), .max = (high)
#define GROUP(member, label, table) ROW(member, FIELD_GROUP, label), .members = (table)
#define FLAG(member, label) ROW(member, FIELD_BOOL, label)
#define INTEGER(member, label, low, high) ROW(member, FIELD_INT, label), RANGE(low, high), .step = 1
#define NUMBER(member, label, low, high) ROW(member, FIELD_NUMBER, label), RANGE(low, high)
#define METERS(member, label, low) NUMBER(member, label, low, WORLD_LIMIT), .unit = "m"
#define DEGREES(member, label, low, high) NUMBER(member, label, low, high), .unit = "°"
#define POINT(member, label) ROW(member, FIELD_VECTOR, label), RANGE(-WORLD_LIMIT, WORLD_LIMIT), .unit = "m"
/* The names are in the order of the enum, and the first is the default. */
#define CHOICE(member, label, ...)                                                                           \
    ROW(member, FIELD_CHOICE, label), .choices = (const char *const[])                                       \
    {                                                                                                        \
        __VA_ARGS__, NULL                                                                                    \
    }

#define OWNER struct view_model
static const struct field_descriptor model_fields[] = {
    {CHOICE(up, "Up axis", "y", "z"), .automatic = true,
     .help = "The model file's up axis. By default the file says, or the rule of its format."},
    {NUMBER(unit, "Unit", 1e-6, 1e6), .unit = "m", .automatic = true,
     .help = "Metres for each of the model file's units: 0.001 for millimetres, 0.3048 for feet."},
    {0},
};
#undef OWNER

#define OWNER struct view_camera
const struct field_descriptor camera_fields[] = {
    {POINT(position, "Position"), .automatic = true,
     .help = "Where the camera stands. By default it frames the scene from the south-south-west."},
    {POINT(target, "Target"), .automatic = true,
     .help = "The point it looks at. By default near the middle of the scene."},
    {ROW(up, FIELD_VECTOR, "Up"), RANGE(-WORLD_LIMIT, WORLD_LIMIT), .default_vector = {0, 1, 0},
     .help =
         "The direction that is up in the picture. Looking straight down, the default puts -Z at the top."},
    {DEGREES(fov, "Field of view", 0.01, 179), .default_value = 50, .step = 1,
     .help = "The vertical angle of a perspective camera."},
    {CHOICE(projection, "Projection", "perspective", "orthographic"),
     .help = "An orthographic camera has parallel rays, and sees what lies ahead of its position."},
    {METERS(height, "Height", 1e-4), .automatic = true,
     .help = "How much an orthographic camera sees from top to bottom. By default the whole scene."},
    {CHOICE(surface, "Surface", "first", "ground"),
     .help = "With ground, an orthographic camera sees through trees and roofs to the surface that a person "
             "stands on. They still cast shadows."},
    {.name = "intrinsics", .type = FIELD_JSON, .derived_from = "fov"},
    {.name = "world_from_camera", .type = FIELD_JSON, .derived_from = "position"},
    {0},
};
#undef OWNER

#define OWNER struct view_sun
static const struct field_descriptor sun_fields[] = {
    {DEGREES(azimuth, "Azimuth", -720, 720), .default_value = 135, .step = 1,
     .help = "Clockwise from -Z, seen from above. Setting it clears the time."},
    {DEGREES(elevation, "Elevation", -90, 90), .default_value = 35, .step = 0.5,
     .help = "Above the horizon. Setting it clears the time."},
    {ROW(time, FIELD_TIME, "Time"),
     .help = "Puts the sun where it really stands at the site. Setting it clears the angles."},
    {DEGREES(diameter, "Sun diameter", 0, 10), .default_value = 0.53, .step = 0.01,
     .help = "The angle of the sun's disc, which sets the width of penumbrae. 0 gives hard shadows."},
    {0},
};
#undef OWNER

#define OWNER struct site
const struct field_descriptor site_fields[] = {
    {DEGREES(latitude, "Latitude", -90, 90), .automatic = true,
     .help = "North is positive. By default the scene's own, if it has one."},
    {DEGREES(longitude, "Longitude", -180, 180), .automatic = true,
     .help = "East is positive. By default the scene's own, if it has one."},
    {DEGREES(north, "North", -360, 360), .automatic = true,
     .help = "The azimuth of true north in the model. By default the scene's own, or else 0."},
    {0},
};
#undef OWNER

#define OWNER struct view_period
static const struct field_descriptor period_fields[] = {
    {ROW(start, FIELD_TIME, "Start"), .help = "When the count begins."},
    {ROW(end, FIELD_TIME, "End"), .help = "When the count ends."},
    {NUMBER(step_minutes, "Step", 0.1, 1440), .unit = "min", .default_value = 10, .step = 1,
     .help = "Each step adds its length times the sunlight at its middle."},
    {DEGREES(min_elevation, "Lowest sun", 0, 90), .step = 1, .help = "A lower sun does not count."},
    {0},
};
#undef OWNER

#define OWNER struct view_shadow
const struct field_descriptor shadow_fields[] = {
    {CHOICE(technique, "Technique", "hybrid", "pssm", "vsm", "map", "volume", "none"),
     .help = "hybrid: cascades of filtered depth moments. pssm: cascades with PCF. vsm: one variance map. "
             "map: one depth map. volume: shadow volumes."},
    {CHOICE(split, "Split scheme", "penumbra", "practical", "logarithmic", "uniform"),
     .help = "How the view's depth is shared among the cascades."},
    {INTEGER(cascades, "Cascades", 1, 8), .default_value = 4,
     .help = "The number of splits, each with a map of its own."},
    {INTEGER(resolution, "Resolution", 256, 4096), .power_of_two = true, .automatic = true, .unit = "texels",
     .help = "The side of each shadow map. By default it follows the image's size with exact edges, and is "
             "2048 without them."},
    {CHOICE(preset, "Preset", "default", "thesis"),
     .help = "Decides fit, moments and filter where they are null. default: visible, exponential, contact. "
             "thesis: frustum, classic, fixed, the method as published."},
    {CHOICE(fit, "Fit", "visible", "frustum"), .automatic = true,
     .help = "Fit the cascades to the pixels really seen, or to the whole view frustum."},
    {CHOICE(moments, "Moments", "exponential", "classic"), .automatic = true,
     .help = "Exponential moments leak less light where shadows overlap."},
    {CHOICE(filter, "Filter", "contact", "fixed"), .automatic = true,
     .help = "contact is as wide as the true penumbra, so shadows harden towards their casters. fixed is as "
             "wide as blur says."},
    {CHOICE(edges, "Edges", "exact", "filtered"),
     .help = "exact tests the casters' triangles where the maps leave a pixel in doubt. filtered uses the "
             "maps alone, as every other technique and the fixed filter do."},
    {NUMBER(blur, "Blur", 1, 16), .default_value = 1.5, .unit = "texels", .step = 0.1,
     .help = "The fixed filter's Gaussian sigma."},
    {NUMBER(bleed, "Bleed control", 0, 0.9), .default_value = 0.02, .step = 0.01,
     .help =
         "The share of the variance bound that is cut off. More stops light bleeding, and darkens edges."},
    {INTEGER(anisotropy, "Anisotropy", 1, 16), .default_value = 8,
     .help = "The most samples taken along a map that is seen at a slant."},
    {NUMBER(overlap, "Overlap", 0, 0.5), .default_value = 0.1, .step = 0.01,
     .help = "The share of each split that cross-fades into the next."},
    {NUMBER(lambda, "Lambda", 0, 1), .default_value = 0.5, .step = 0.01,
     .help = "The practical split's blend, from uniform (0) to logarithmic (1)."},
    {NUMBER(bias, "Bias", 0, 10), .default_value = 1, .step = 0.1,
     .help = "Scales the automatic bias. Less brings acne; more detaches shadows from their casters."},
    {GROUP(frozen, "Frozen camera", camera_fields), .automatic = true,
     .help = "A camera that the cascades stay fitted to, while the view's own flies around them."},
    {0},
};
#undef OWNER

#define OWNER struct view_lod
static const struct field_descriptor lod_fields[] = {
    {NUMBER(error, "Allowed error", 0, 32), .default_value = 1, .unit = "px", .step = 0.1,
     .help = "How far simplified geometry may stray in the picture. 0 is full detail. So is up to 1 in a "
             "scene with at most 500,000 triangles."},
    {0},
};
#undef OWNER

#define OWNER struct view_image
static const struct field_descriptor image_fields[] = {
    {INTEGER(width, "Width", 1, LIMIT_IMAGE_SIDE), .default_value = 1280, .unit = "px",
     .help = "The picture's width."},
    {INTEGER(height, "Height", 1, LIMIT_IMAGE_SIDE), .default_value = 720, .unit = "px",
     .help = "The picture's height."},
    {INTEGER(quality, "JPEG quality", 1, 100), .default_value = 80,
     .help = "From 95, colour is kept at full resolution (4:4:4)."},
    {INTEGER(samples, "Samples", 1, LIMIT_SAMPLES), .default_value = 1,
     .help = "Samples of the sun's disc, and for colour of the pixel too. Above 1 the level of detail is "
             "finer. With exact edges a pass takes 64 samples of the disc, and the passes number about the "
             "square root of this."},
    {FLAG(legend, "Legend"), .default_value = true,
     .help = "Draws the colour scale into pictures of sun hours and of differences, where it fits."},
    {NUMBER(range, "Range", 1e-3, WORLD_LIMIT), .automatic = true,
     .help =
         "The top of the colour scale, in the output's unit. By default the period's daylight for sun_hours, "
         "and the scene's far side for depth."},
    {0},
};
#undef OWNER

#define OWNER struct view_ground
static const struct field_descriptor ground_fields[] = {
    {FLAG(visible, "Added ground"), .automatic = true,
     .help =
         "An endless surface that receives shadows. By default only for a model with no ground of its own."},
    {METERS(height, "Ground height", -WORLD_LIMIT), .automatic = true,
     .help = "Makes it a level plane at this Y. By default it follows the bases of the buildings."},
    {0},
};
#undef OWNER

#define OWNER struct view_layer
const struct field_descriptor layer_fields[] = {
    {FLAG(visible, "Visible"), .default_value = true,
     .help = "A hidden layer is not seen and casts no shadow."},
    {POINT(position, "Position"), .automatic = true,
     .help = "Where the middle of the layer's floor goes. By default it stays where it is."},
    {DEGREES(turn, "Turn", -720, 720), .step = 1, .help = "Clockwise about Y, seen from above."},
    {ROW(scale, FIELD_VECTOR, "Scale"), RANGE(1e-6, 1e6), .default_vector = {1, 1, 1},
     .help = "Factors along the layer's own X, Y and Z, applied before the turn."},
    {ROW(scene, FIELD_TEXT, "Scene"),
     .help = "Adds another scene as a new layer of this name. The built-in box is a cube of 1 m."},
    {CHOICE(up, "Up axis", "y", "z"), .automatic = true, .help = "As model.up, for the added scene."},
    {NUMBER(unit, "Unit", 1e-6, 1e6), .unit = "m", .automatic = true,
     .help = "As model.unit, for the added scene."},
    {0},
};
#undef OWNER

#define OWNER struct view_objects
// NOLINTBEGIN(bugprone-sizeof-expression): the size of the pointer is intended
static const struct field_descriptor object_fields[] = {
    {ROW(hidden, FIELD_TEXT_LIST, "Hidden objects"), .max = LIMIT_VIEW_OBJECTS,
     .help = "Ids from scene.objects or pick. A hidden object is not seen and casts no shadow."},
    {ROW(hidden_classes, FIELD_TEXT_LIST, "Hidden classes"), .max = LIMIT_VIEW_OBJECTS,
     .choices = object_class_names, .help = "Hides every object of these classes."},
    {ROW(selected, FIELD_TEXT_LIST, "Selected objects"), .max = LIMIT_VIEW_OBJECTS,
     .help = "Ids of the objects that are highlighted in color."},
    {0},
};
// NOLINTEND(bugprone-sizeof-expression)
#undef OWNER

static json_t *create_layers_schema(void)
{
    return json_pack("{ss si so}", "type", "object", "maxProperties", (int)SCENE_MAX_LAYERS,
                     "additionalProperties", fields_create_schema(layer_fields));
}

static json_t *create_patch_schema(void)
{
    return json_pack("{ss}", "type", "object");
}

#define OWNER struct view_compare
static const struct field_descriptor compare_fields[] = {
    {CHOICE(mode, "Mode", "none", "split", "difference"),
     .help = "split shows the other view to the right of the divider. difference gives the other view's "
             "sunlight minus this one's, on this one's surfaces."},
    {NUMBER(divider, "Divider", 0, 1), .default_value = 0.5, .step = 0.01,
     .help = "Where the picture splits, as a share of its width."},
    {.name = "with",
     .type = FIELD_JSON,
     .create_schema = create_patch_schema,
     .automatic = true,
     .title = "Other view",
     .help = "A patch over this view. It cannot change scene, model, output or the image's size, nor add a "
             "layer."},
    {0},
};
#undef OWNER

#define OWNER struct view
const char *const view_output_names[] = {"color",    "shadow",      "depth", "sun_hours", "cascades",
                                         "lod",      "density",     "maps",  "normal",    "object_index",
                                         "sky_view", "irradiation", NULL};

const struct field_descriptor view_fields[] = {
    {INTEGER(version, "Version", VIEW_VERSION, VIEW_VERSION), .default_value = VIEW_VERSION,
     .help = "Of this document's format."},
    {ROW(scene, FIELD_TEXT, "Scene"), .help = "A scene's name. By default the server's first."},
    {GROUP(model, "Model", model_fields), .help = "Corrects how the scene's file is read."},
    {ROW(output, FIELD_CHOICE, "Output"), .choices = view_output_names,
     .help = "shadow (share of the sun's disc in sight), depth (metres), sun_hours, sky_view (0 to 1) and "
             "irradiation (kWh/m²) are numbers. cascades, lod "
             "and density (texels for each pixel) tint the picture; maps shows the shadow maps. normal (the "
             "surface's direction) "
             "and object_index are arrays as npy, and false colours otherwise."},
    {GROUP(camera, "Camera", camera_fields), .help = "No near or far plane needs setting."},
    {GROUP(sun, "Sun", sun_fields), .help = "Angles or a time, never both."},
    {GROUP(site, "Site", site_fields), .help = "Where on Earth the scene lies. It is never guessed."},
    {GROUP(period, "Period", period_fields), .help = "The time over which sun_hours and irradiation count."},
    {ROW(weather, FIELD_TEXT, "Weather"), .help = "The name of a stored weather file, for irradiation."},
    {GROUP(shadow, "Shadows", shadow_fields), .help = "How shadows are made."},
    {GROUP(lod, "Level of detail", lod_fields), .help = "How much distant geometry is simplified."},
    {GROUP(image, "Image", image_fields), .help = "The picture's size and quality."},
    {GROUP(ground, "Ground", ground_fields), .help = "The added ground, which never counts in bounds."},
    {.name = "layers",
     .type = FIELD_JSON,
     .create_schema = create_layers_schema,
     .title = "Layers",
     .help = "Hides, moves or adds layers, each under its name."},
    {GROUP(objects, "Objects", object_fields),
     .help = "Hides or highlights single buildings and other objects."},
    {GROUP(compare, "Comparison", compare_fields), .help = "This view against another of the same scene."},
    {0},
};
