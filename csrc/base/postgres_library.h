/* What the core needs of libpq, which is in a module of its own (optional/postgres). */
#ifndef WEIR_BASE_POSTGRES_LIBRARY_H
#define WEIR_BASE_POSTGRES_LIBRARY_H

#include "base/text.h"

typedef enum RowStatus {
  ROW_TAKEN,
  ROW_AWAITED, /* the server has yet to send it */
  ROW_NONE,    /* the statement has ended or failed, and the connection's results say which */
} RowStatus;

/* A connection's userdata begins with this. */
typedef struct PostgresRows {
  /* Never waits. The cells last until the next call, and the bytes of a null are NULL. */
  RowStatus (*take)(struct PostgresRows *rows, Text *cells, uint32_t count);
} PostgresRows;

#endif
