/*
 * Time zones. Each is read once from the system's tzdata, by whichever thread first asks for it,
 * and is shared by the whole process.
 */
#ifndef WEIR_BASE_ZONE_H
#define WEIR_BASE_ZONE_H

#include "base/calendar.h"
#include "base/tzif.h"

/* A zeroed Zone is UTC. */
typedef struct Zone {
  const Timeline *timeline; /* or NULL, and the offset is fixed */
  int offset;
} Zone;

/* The zones that were found last from the first `zones_hold` to the last `zones_release`. */
void zones_hold(void);
void zones_release(void);

/* TZDIR as it was at the first hold, or else the usual folder. */
const char *zones_folder(void);

/* By an IANA name, or an offset. The problem is one of usage if there is no such zone. */
bool zone_find(Text name, Zone *zone, Problem *problem);

static inline bool zone_is_utc(Zone zone) {
  return zone.timeline == NULL && zone.offset == 0;
}

static inline Period zone_period(Zone zone, int64_t seconds) {
  return zone.timeline == NULL ? (Period){zone.offset, INT64_MAX}
                               : timeline_period(zone.timeline, seconds);
}

/* What its clocks show. False if the year is out of range. */
static inline bool zone_moment(Zone zone, Instant instant, Moment *moment) {
  return moment_from_instant(instant, zone_period(zone, instant.seconds).offset, moment);
}

/*
 * Finds when its clocks first showed `local`, which counts seconds as if it were UTC. If they
 * skipped it, this is false, and finds when they did.
 */
bool zone_resolve(Zone zone, int64_t local, int64_t *seconds);

#endif
