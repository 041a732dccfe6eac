/* Lua's values as they are stored. */
#ifndef WEIR_FORMAT_COLUMNAR_WRITE_H
#define WEIR_FORMAT_COLUMNAR_WRITE_H

#include "format/columnar/type.h"

/* Makes a value one of the type that `types` gave its column, if it did. It may become null. */
bool column_prepare(const ColumnType *type, Value *value, Arena *arena, Problem *problem);

/*
 * After that, for a scalar type and a value that is not missing; false if storing it would change
 * it. It takes what column_read gives, spelled out or not. The result stands on the value and the
 * arena.
 */
bool column_write(const ColumnType *type, Value value, Raw *raw, Arena *arena, Problem *problem);

/* The problem with a value that is not of the type. Returns false. */
bool column_refuse(const ColumnType *type, Value value, Problem *problem);

/* Whether it is Lua's plain {}, which may stand for an empty table of any kind. */
bool value_is_empty_table(Value value);

/*
 * The children's values, on the value and the arena: the elements of a list, the keys and values of
 * a map in turn, or the fields of a struct that has its shape, nil where they are absent.
 */
bool column_elements(ColumnType *type, Value value, Value *elements, Arena *arena,
                     Problem *problem);

/* A key of a record as the name of a column. Its bytes are NULL without memory. */
Text column_name_of(Value key, Arena *arena);

/* For each field of a shape, its child of such a struct, or -1. NULL without memory. */
const int *column_match_fields(ColumnType *type, const Shape *shape, Arena *arena);

/* The problem with a field that has a value but no column. Returns false. */
bool column_refuse_field(Value key, Problem *problem);

/* Frees what the structs in a type remember of the last shapes. */
void column_forget_shapes(ColumnType *type);

#endif
