#include <stdio.h>

#include "base/memory.h"
#include "format/arrow/export.h"

typedef struct ArrowSchema Schema;

/* The pointers to the children follow these, and then the name. */
typedef struct Owned {
  char format[32];
  Schema children[];
} Owned;

size_t arrow_width(const ColumnType *type) {
  switch (type->kind) {
  case COLUMN_INTEGER:
  case COLUMN_FLOAT:
    return (size_t)type->size / 8;
  case COLUMN_BINARY:
    return (size_t)type->size;
  case COLUMN_UUID:
  case COLUMN_DECIMAL:
    return 16;
  case COLUMN_DATE:
    return 4;
  case COLUMN_TIME:
  case COLUMN_TIMESTAMP:
    return type->kind == COLUMN_TIME && type->scale <= 3 ? 4 : 8;
  default:
    return 0;
  }
}

static void write_format(const ColumnType *type, char *format, size_t room) {
  static const char *const plain[] = {
      [COLUMN_NULL] = "n",   [COLUMN_BOOLEAN] = "b", [COLUMN_TEXT] = "u", [COLUMN_BINARY] = "z",
      [COLUMN_DATE] = "tdD", [COLUMN_LIST] = "+l",   [COLUMN_MAP] = "+m", [COLUMN_STRUCT] = "+s"};
  size_t width = arrow_width(type);
  if (type->kind == COLUMN_INTEGER || type->kind == COLUMN_FLOAT)
    (void)snprintf(format, room, "%c",
                   (type->kind == COLUMN_FLOAT ? " efg"
                    : type->is_unsigned        ? "CSIL"
                                               : "csil")[__builtin_ctzl(width)]);
  else if (type->kind == COLUMN_TIME)
    (void)snprintf(format, room, "tt%c", "smun"[type->scale / 3]);
  else if (type->kind == COLUMN_TIMESTAMP)
    (void)snprintf(format, room, "ts%c:%s", "smun"[type->scale / 3], type -> is_local ? "" : "UTC");
  else if (type->kind == COLUMN_DECIMAL)
    (void)snprintf(format, room, "d:%d,%d", type->size, type->scale);
  else if (type->kind != COLUMN_DATE && width > 0)
    (void)snprintf(format, room, "w:%zu", width);
  else
    (void)snprintf(format, room, "%s", plain[type->kind]);
}

static void release_schema(Schema *schema) {
  for (int64_t i = 0; i < schema->n_children; i++) {
    if (schema->children[i]->release != NULL)
      schema->children[i]->release(schema->children[i]);
  }
  memory_free(schema->private_data);
  schema->release = NULL;
}

/* One key and its value, each after its length. */
static const char *uuid_metadata(void) {
  static const struct {
    int32_t count, key_length;
    char key[20];
    int32_t value_length;
    char value[10];
  } metadata = {1, sizeof metadata.key, "ARROW:extension:name", sizeof metadata.value,
                "arrow.uuid"};
  return (const char *)&metadata;
}

/* Its children are still released. */
static bool begin_schema(const ColumnType *type, size_t count, Text name, int64_t flags,
                         Schema *schema) {
  Owned *owned = memory_zeroed(1, sizeof *owned + count * (sizeof(Schema) + sizeof(Schema *)) +
                                      name.length + 1);
  if (owned == NULL)
    return false;
  Schema **children = (Schema **)(void *)(owned->children + count);
  for (size_t i = 0; i < count; i++)
    children[i] = &owned->children[i];
  write_format(type, owned->format, sizeof owned->format);
  *schema = (Schema){owned->format,
                     memcpy((void *)(children + count), name.bytes, name.length),
                     type->kind == COLUMN_UUID ? uuid_metadata() : NULL,
                     flags,
                     (int64_t)count,
                     children,
                     .release = release_schema,
                     .private_data = owned};
  return true;
}

/* A map has one child: a struct of its keys, which cannot be null, and its values. */
static bool write_type(const ColumnType *type, Text name, int64_t flags, Schema *schema) {
  bool is_map = type->kind == COLUMN_MAP;
  if (!begin_schema(type, is_map ? 1 : type->count, name, flags, schema) ||
      (is_map && !begin_schema(&(ColumnType){.kind = COLUMN_STRUCT}, 2, text_of("entries"), 0,
                               *schema->children)))
    return false;
  Schema **children = is_map ? schema->children[0]->children : schema->children;
  for (uint32_t i = 0; i < type->count; i++) {
    name = type->kind == COLUMN_LIST ? text_of("item") : type->children[i].name;
    if (!write_type(&type->children[i], name, is_map && i == 0 ? 0 : ARROW_FLAG_NULLABLE,
                    children[i]))
      return false;
  }
  return true;
}

bool arrow_write_schema(const ColumnType *row, struct ArrowSchema *schema) {
  schema->release = NULL;
  if (write_type(row, text_of(""), 0, schema))
    return true;
  if (schema->release != NULL)
    schema->release(schema);
  return false;
}
