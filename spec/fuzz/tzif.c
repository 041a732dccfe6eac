/* A libFuzzer target for the reader of time zones: what it accepts must be a sound timeline. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/zone.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* The clocks showed what they show at that time, and perhaps before. */
static void check_time(const Timeline *timeline, int64_t seconds) {
  Period period = timeline_period(timeline, seconds);
  int64_t first = 0;
  if (abs(period.offset) >= SECONDS_A_DAY || period.end <= seconds ||
      !zone_resolve((Zone){timeline, 0}, seconds + period.offset, &first) || first > seconds ||
      first + timeline_period(timeline, first).offset != seconds + period.offset)
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  const int64_t most = INT64_MAX / 1000;
  Problem problem;
  Timeline *timeline = tzif_read((Text){(const char *)bytes, length}, &problem);
  if (timeline == NULL)
    return 0;
  for (size_t i = 1; i < timeline->count; i++) {
    int64_t start = timeline->transitions[i].start;
    if (start <= timeline->transitions[i - 1].start)
      abort();
    if (start > -most && start < most && (i < 64 || i + 16 > timeline->count)) {
      check_time(timeline, start - 1);
      check_time(timeline, start);
    }
  }
  check_time(timeline, -most);
  check_time(timeline, most);
  memory_free(timeline);
  return 0;
}
