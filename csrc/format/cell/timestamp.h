/*
 * A timestamp counts from 1970 in UTC. It is an integer of milliseconds; or a float of them, if it
 * has microseconds; or, where `counts_nano` says so, an integer of nanoseconds.
 */
#ifndef WEIR_FORMAT_CELL_TIMESTAMP_H
#define WEIR_FORMAT_CELL_TIMESTAMP_H

#include "base/buffer.h"
#include "format/cell/type.h"

/* False if it would not be exact. The problem is one of data, and lacks its subject: "is ...". */
bool timestamp_from_instant(Instant instant, bool counts_nano, Value *value, Problem *problem);

/* A float gives its nearest microsecond. The problem is one of data. */
bool timestamp_to_instant(Value value, bool counts_nano, Instant *instant, Problem *problem);

/* What the clocks of the type's zone show. */
bool timestamp_to_moment(const CellType *type, Value value, Moment *moment, Problem *problem);

/* Appends it in the type's format and zone; ISO 8601 if that has no format. */
bool timestamp_format(const CellType *type, Value value, Buffer *out, Problem *problem);

typedef enum TimeUnit {
  UNIT_MINUTE,
  UNIT_HOUR,
  UNIT_DAY,
  UNIT_WEEK,
  UNIT_MONTH,
  UNIT_QUARTER,
  UNIT_YEAR,
  UNIT_COUNT,
} TimeUnit;

/* The first second of the unit that holds a moment of the zone. */
int64_t timestamp_start_of(TimeUnit unit, const Moment *moment, Zone zone);

#endif
