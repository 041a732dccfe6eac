/* A value as the text that PostgreSQL reads, for a parameter or for COPY. */
#ifndef WEIR_FORMAT_POSTGRES_WRITE_H
#define WEIR_FORMAT_POSTGRES_WRITE_H

#include "format/postgres/read.h"

/* What a value is for. The server judges whatever weir need not. */
typedef struct PostgresTarget {
  ColumnKind kind; /* of its scalars */
  bool is_array;
  bool keeps_empty; /* or else empty text is null */
  bool is_inferred; /* a first value chose the kind, so values of another are refused */
  bool needs_text;  /* the server would give a number a unit of its own */
  bool has_cell;    /* scalars go through cell_write */
  CellType cell;
} PostgresTarget;

/* Appends the text of a value, or else sets `*is_null`. After a failure a part may be there. */
bool postgres_write(const PostgresTarget *target, Value value, Buffer *out, bool *is_null,
                    Arena *arena, Problem *problem);

/* From `start` on, replaces each byte that has a spelling by a backslash and that. */
void postgres_escape(Buffer *out, size_t start, const char spellings[256]);

#endif
