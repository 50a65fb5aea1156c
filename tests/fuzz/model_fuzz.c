/* Fuzzes the readers of CityGML, KML, 3D Tiles, OBJ, PLY, STL, ZIP and gzip. The first bytes of the input
 * select the format. */
#include <string.h>

#include "tests/support/model_checks.h"

#define TILESET(tile) "{\"asset\":{\"version\":\"1.1\"},\"root\":{" tile "}}"
#define EXPLICIT_TILESET TILESET("\"content\":{\"uri\":\"dependency\"}")
#define IMPLICIT_TILESET                                                                                     \
    TILESET("\"content\":{\"uri\":\"quad.gltf\"},\"implicitTiling\":{\"subtreeLevels\":2,"                   \
            "\"availableLevels\":3,\"subtrees\":{\"uri\":\"dependency\"}}")

static const struct {
    const char *prefix, *name;
    const char *referrer; /* unless NULL, the model, which references the input as the file "dependency" */
} FORMATS[] = {
    {"<", "model.xml", NULL},
    {"{", "tileset.json", NULL},
    {"ply", "model.ply", NULL},
    {"solid", "model.stl", NULL},
    {"PK", "model.zip", NULL},
    {"\x1f\x8b", "model.obj.gz", NULL},
    {"b3dm", "tileset.json", EXPLICIT_TILESET},
    {"i3dm", "tileset.json", EXPLICIT_TILESET},
    {"cmpt", "tileset.json", EXPLICIT_TILESET},
    {"glTF", "tileset.json", EXPLICIT_TILESET},
    {"subt", "tileset.json", IMPLICIT_TILESET},
    {"newmtl", "model.obj", "mtllib dependency\nusemtl paint\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"},
    {"", "model.obj", NULL},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t i = 0;
    while (size < strlen(FORMATS[i].prefix) ||
           strncmp((const char *)data, FORMATS[i].prefix, strlen(FORMATS[i].prefix)) != 0)
        i++;
    const char *referrer = FORMATS[i].referrer;
    if (!referrer)
        return fuzz_model_reader(FORMATS[i].name, data, size);
    fuzz_write_dependency("dependency", data, size);
    return fuzz_model_reader(FORMATS[i].name, (const uint8_t *)referrer, strlen(referrer));
}
