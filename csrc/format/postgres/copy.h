/* Rows as the lines of COPY's text format, for a fixed list of columns. */
#ifndef WEIR_FORMAT_POSTGRES_COPY_H
#define WEIR_FORMAT_POSTGRES_COPY_H

#include "format/postgres/write.h"

typedef struct CopyColumn {
  PostgresTarget target;
  Text name;
  bool is_key;       /* no row may lack it or have null */
  bool is_undecided; /* it takes only null */
  bool has_default;  /* null cannot stand for its absence */
  bool was_absent;   /* from some row so far */
} CopyColumn;

/*
 * Where absence matters, the lines are *staged*: each starts with its number and with a cell that
 * has a letter for each column, "y" where the row has it.
 */
typedef struct Copy {
  CopyColumn *columns;
  uint32_t width;
  bool is_staged;
  Value *row;    /* the one to write, by column; nil where it is absent */
  Buffer lines;  /* that have yet to be sent */
  int64_t count; /* of all lines so far */
  Arena scratch;
} Copy;

/* Whether the columns can take `row` as they are. */
bool copy_suits_row(const Copy *copy);

/* Then appends its line, whole or not at all. */
bool copy_write_row(Copy *copy, Problem *problem);

void copy_free(Copy *copy);

#endif
