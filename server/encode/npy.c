/* NPY format 1.0 is a magic string, the header length, the header as a Python literal, then the array data.
 * NPZ is a ZIP archive of such files. It is written here, in place, because a ZIP library would copy each
 * array again. */
#include "server/encode/npy.h"

#include <glib.h>
#include <isa-l/crc.h>
#include <stdio.h>

#define MEDIA_TYPE "application/octet-stream"
#define EXTENSION ".npy"
#define PREFIX_SIZE 10
#define DATA_ALIGNMENT 64 /* as the NPY format requires */
#define DATA_OFFSET 128

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "the headers promise little-endian values");

static const struct {
    const char *descriptor;
    size_t size;
} TYPES[] = {[NPY_UINT8] = {"|u1", 1},
             [NPY_UINT32] = {"<u4", 4},
             [NPY_FLOAT32] = {"<f4", 4},
             [NPY_FLOAT64] = {"<f8", 8}};

/* The records of PKWARE's APPNOTE.TXT, sections 4.3.7, 4.3.12 and 4.3.16. */
struct __attribute__((packed)) zip_member_fields {
    uint16_t version_needed, flags, method, time, date;
    uint32_t crc, compressed_size, size;
    uint16_t name_length, extra_length;
};

struct __attribute__((packed)) zip_local_header {
    uint32_t signature;
    struct zip_member_fields fields;
};

struct __attribute__((packed)) zip_central_header {
    uint32_t signature;
    uint16_t version_made_by;
    struct zip_member_fields fields;
    uint16_t comment_length, disk, internal_attributes;
    uint32_t external_attributes, local_header_offset;
};

struct __attribute__((packed)) zip_end_record {
    uint32_t signature;
    uint16_t disk, directory_disk, disk_member_count, member_count;
    uint32_t directory_size, directory_offset;
    uint16_t comment_length;
};

/* An extra field (APPNOTE.TXT 4.5.1 and 4.6.10) that is followed by zeros up to the member's data. */
struct __attribute__((packed)) zip_padding_field {
    uint16_t id, data_size, signature, initial_padding;
};

enum {
    ZIP_VERSION = 20,
    ZIP_DATE_1980_01_01 = 0x21,
    ZIP_PADDING_ID = 0xa220,
    ZIP_PADDING_SIGNATURE = 0xa028
};

static size_t get_row_size(const struct npy_array *array)
{
    size_t size = TYPES[array->type].size;
    for (int i = 1; i < array->dimension_count; i++)
        size *= array->shape[i];
    return size;
}

static size_t get_file_size(const struct npy_array *array)
{
    return DATA_OFFSET + get_row_size(array) * array->shape[0];
}

static void write_npy_file(const struct npy_array *array, uint8_t *file)
{
    static const uint8_t prefix[PREFIX_SIZE] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, DATA_OFFSET - PREFIX_SIZE, 0};
    char *text = mempcpy(file, prefix, PREFIX_SIZE);
    text += sprintf(text, "{'descr': '%s', 'fortran_order': False, 'shape': (%zu",
                    TYPES[array->type].descriptor, array->shape[0]);
    for (int i = 1; i < array->dimension_count; i++)
        text += sprintf(text, ", %zu", array->shape[i]);
    text = stpcpy(text, array->dimension_count == 1 ? ",), }" : "), }");
    memset(text, ' ', (char *)file + DATA_OFFSET - text);
    file[DATA_OFFSET - 1] = '\n';

    size_t row_size = get_row_size(array), row_stride = array->row_stride ? array->row_stride : row_size;
    for (size_t row = 0; row < array->shape[0]; row++)
        memcpy(file + DATA_OFFSET + row * row_size, (const uint8_t *)array->data + row * row_stride,
               row_size);
    if (array->map_values)
        array->map_values(array->owner, (uint32_t *)(file + DATA_OFFSET),
                          array->shape[0] * row_size / sizeof(uint32_t));
}

struct shared_buffer *npy_write_array(const struct npy_array *array)
{
    struct shared_buffer *file = shared_buffer_new(get_file_size(array), MEDIA_TYPE);
    if (file)
        write_npy_file(array, file->data);
    return file;
}

static size_t get_name_length(const struct npy_array *array)
{
    return strlen(array->name) + strlen(EXTENSION);
}

/* Writes a header and the member's name, and returns their end. */
static uint8_t *write_named_header(uint8_t *destination, const void *header, size_t size, const char *name)
{
    return mempcpy(mempcpy(mempcpy(destination, header, size), name, strlen(name)), EXTENSION,
                   strlen(EXTENSION));
}

/* Returns the offset of a member's data, aligned so that a reader can use the array without copying it. */
static size_t get_member_data_offset(const struct npy_array *array, size_t header_offset)
{
    size_t header_end = header_offset + sizeof(struct zip_local_header) + get_name_length(array) +
                        sizeof(struct zip_padding_field);
    return (header_end + DATA_ALIGNMENT - 1) / DATA_ALIGNMENT * DATA_ALIGNMENT;
}

static void write_padding_field(uint8_t *destination, size_t size)
{
    struct zip_padding_field field = {ZIP_PADDING_ID, size - offsetof(struct zip_padding_field, signature),
                                      ZIP_PADDING_SIGNATURE, size - sizeof field};
    memset(mempcpy(destination, &field, sizeof field), 0, size - sizeof field);
}

struct shared_buffer *npz_write_archive(const struct npy_array *arrays, size_t array_count)
{
    size_t members_size = 0, directory_size = 0;
    for (size_t i = 0; i < array_count; i++) {
        members_size = get_member_data_offset(&arrays[i], members_size) + get_file_size(&arrays[i]);
        directory_size += sizeof(struct zip_central_header) + get_name_length(&arrays[i]);
    }
    g_assert(members_size < UINT32_MAX);
    struct shared_buffer *archive =
        shared_buffer_new(members_size + directory_size + sizeof(struct zip_end_record), MEDIA_TYPE);
    if (!archive)
        return NULL;

    uint8_t *member = archive->data, *directory = archive->data + members_size;
    for (const struct npy_array *array = arrays; array < arrays + array_count; array++) {
        size_t size = get_file_size(array);
        uint8_t *file = archive->data + get_member_data_offset(array, member - archive->data);
        write_npy_file(array, file);
        struct zip_member_fields fields = {.version_needed = ZIP_VERSION,
                                           .date = ZIP_DATE_1980_01_01,
                                           .crc = crc32_gzip_refl(0, file, size),
                                           .compressed_size = size,
                                           .size = size,
                                           .name_length = get_name_length(array)};
        struct zip_local_header local = {0x04034b50, fields};
        struct zip_central_header central = {0x02014b50, ZIP_VERSION, fields,
                                             .local_header_offset = member - archive->data};
        local.fields.extra_length = file - member - sizeof local - fields.name_length;
        write_padding_field(write_named_header(member, &local, sizeof local, array->name),
                            local.fields.extra_length);
        directory = write_named_header(directory, &central, sizeof central, array->name);
        member = file + size;
    }
    struct zip_end_record end = {0x06054b50, .disk_member_count = array_count, .member_count = array_count,
                                 .directory_size = directory_size, .directory_offset = members_size};
    memcpy(directory, &end, sizeof end);
    return archive;
}
