/* The offsets of a time zone through the years, from its file in the TZif format (RFC 8536). */
#ifndef WEIR_BASE_TZIF_H
#define WEIR_BASE_TZIF_H

#include "base/problem.h"

/* From `start` on, in seconds since 1970, clocks are `offset` seconds ahead of UTC. */
typedef struct Transition {
  int64_t start;
  int offset; /* less than a day, either way */
} Transition;

/*
 * The starts ascend from INT64_MIN. The calendar repeats after 400 years, so the rule for the years
 * past the file's last transition is spelt out for that long.
 */
typedef struct Timeline {
  int64_t repeats_from; /* from here on, all is as it was 400 years before; or INT64_MAX */
  size_t count;
  Transition transitions[];
} Timeline;

/* Trusts nothing in the bytes. The result is for memory_free; NULL with a problem. */
Timeline *tzif_read(Text bytes, Problem *problem);

/* A stretch of time with one offset. */
typedef struct Period {
  int offset;
  int64_t end; /* the first second past it, or INT64_MAX */
} Period;

/* For any time that milliseconds can count. */
Period timeline_period(const Timeline *timeline, int64_t seconds);

#endif
