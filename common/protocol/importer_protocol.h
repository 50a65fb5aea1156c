/* How shadecast-import reports to the server. It writes lines to stderr: any number of
 * "progress FRACTION STAGE", and on failure a final "failed CODE MESSAGE".
 *
 * For a scene file with tiled or large layers it prepares no geometry, but a plan, as the prepared file's
 * manifest:
 *
 *     {"crs": "" or the scene file's, "site": optional, as in the scene file,
 *      "layers": [{"name", "model", "files": [{"path": percent-encoded, "name"}], "tile": SETTINGS,
 *                  "position": optional, "linear": optional rows of the layer's turn and scale}]}
 *
 * A layer's "position" is added to that in SETTINGS; one of the two is zero.
 *
 * The server then runs it on each file, with --tile=SETTINGS, to which it adds the scene's "crs". A file
 * without triangles gives the empty manifest {}.
 *
 * With --tile={"merge": [{"path": of a prepared file, "hash", "offset"}], "error": METERS} it merges those
 * files instead of reading a model, or declines with the empty manifest. */
#pragma once

#define IMPORTER_PROGRESS "progress "
#define IMPORTER_FAILED "failed "
#define IMPORTER_OUT_OF_MEMORY 3 /* exit status */
