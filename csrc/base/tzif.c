#include "base/tzif.h"

#include "base/calendar.h"
#include "base/memory.h"

enum { CYCLE_YEARS = 400, RULED_YEARS = CYCLE_YEARS + 6 }; /* a rule may reach into other years */
#define CYCLE_SECONDS ((int64_t)DAYS_IN_400_YEARS * SECONDS_A_DAY)

static bool is_offset(int64_t seconds) {
  return seconds > -SECONDS_A_DAY && seconds < SECONDS_A_DAY;
}

/* The footer is a rule as POSIX's TZ has it: CET-1CEST,M3.5.0,M10.5.0/3 */

/* When in a year the clocks change. */
typedef struct Change {
  char form; /* 'M'; 'J' for a day from 1 that never counts 29 February; 0 for a day from 0 */
  int month, week, day;
  int clock; /* seconds from the midnight of that day, by the clocks before the change */
} Change;

typedef struct Rule {
  int standard, summer; /* offsets */
  bool has_summer;
  Change start, end; /* of summer time */
} Rule;

static bool take(Text *rest, char byte) {
  return text_take_prefix(rest, (Text){&byte, 1});
}

static bool take_number(Text *rest, int least, int most, int *number) {
  size_t count = 0;
  for (*number = 0; count < 3 && count < rest->length && is_digit(rest->bytes[count]); count++)
    *number = *number * 10 + (rest->bytes[count] - '0');
  *rest = text_after(*rest, count);
  return count > 0 && *number >= least && *number <= most;
}

static bool take_abbreviation(Text *rest) {
  bool is_quoted = take(rest, '<');
  size_t count = 0;
  while (count < rest->length && !is_one_of(rest->bytes[count], is_quoted ? ">" : "0123456789+-,"))
    count++;
  *rest = text_after(*rest, count);
  return count > 0 && (!is_quoted || take(rest, '>'));
}

static bool take_clock(Text *rest, int *clock) {
  enum { MOST_HOURS = 167 };
  int sign = !take(rest, '+') && take(rest, '-') ? -1 : 1, hours = 0, minutes = 0, seconds = 0;
  bool found = take_number(rest, 0, MOST_HOURS, &hours) &&
               (!take(rest, ':') || take_number(rest, 0, 59, &minutes)) &&
               (!take(rest, ':') || take_number(rest, 0, 59, &seconds));
  *clock = sign * ((hours * 60 + minutes) * 60 + seconds);
  return found;
}

/* POSIX counts to the west. */
static bool take_offset(Text *rest, int *offset) {
  bool found = take_clock(rest, offset);
  *offset = -*offset;
  return found;
}

static bool take_day(Text *rest, Change *change) {
  change->form = (char)(take(rest, 'M') ? 'M' : take(rest, 'J') ? 'J' : 0);
  if (change->form != 'M')
    return take_number(rest, change->form == 'J', 365, &change->day);
  return take_number(rest, 1, 12, &change->month) && take(rest, '.') &&
         take_number(rest, 1, 5, &change->week) && take(rest, '.') &&
         take_number(rest, 0, 6, &change->day);
}

static bool take_change(Text *rest, Change *change) {
  change->clock = 2 * 3600;
  return take(rest, ',') && take_day(rest, change) &&
         (!take(rest, '/') || take_clock(rest, &change->clock));
}

static bool read_rule(Text rest, Rule *rule) {
  if (!take_abbreviation(&rest) || !take_offset(&rest, &rule->standard) ||
      !is_offset(rule->standard))
    return false;
  rule->has_summer = rest.length > 0;
  rule->summer = rule->standard + 3600;
  return !rule->has_summer ||
         (take_abbreviation(&rest) &&
          (text_starts_with(rest, text_of(",")) || take_offset(&rest, &rule->summer)) &&
          is_offset(rule->summer) && take_change(&rest, &rule->start) &&
          take_change(&rest, &rule->end) && rest.length == 0);
}

static int day_of(const Change *change, int year) {
  enum { DAYS_BEFORE_MARCH = 59 };
  if (change->form == 'J' && change->day > DAYS_BEFORE_MARCH)
    return calendar_day(year, 3, change->day - DAYS_BEFORE_MARCH);
  if (change->form != 'M')
    return calendar_day(year, 1, change->day + (change->form != 'J'));
  int first = calendar_day(year, change->month, 1);
  int day = first + (change->day + 6 - calendar_weekday(first)) % 7 + 7 * (change->week - 1);
  return day < calendar_day(year, change->month + 1, 1) ? day : day - 7;
}

static Transition transition_of(const Change *change, int year, int before, int after) {
  return (Transition){(int64_t)day_of(change, year) * SECONDS_A_DAY + change->clock - before,
                      after};
}

/* It replaces any of the rule's own that are not earlier, as where summer time never ends. */
static void add_ruled(Timeline *timeline, size_t listed, Transition transition) {
  if (transition.start <= timeline->transitions[listed - 1].start)
    return;
  while (timeline->transitions[timeline->count - 1].start >= transition.start)
    timeline->count--;
  timeline->transitions[timeline->count++] = transition;
}

static void follow_rule(Timeline *timeline, const Rule *rule) {
  size_t listed = timeline->count;
  int64_t last = timeline->transitions[listed - 1].start;
  Moment moment = {0};
  if (listed == 1 || !rule->has_summer)
    timeline->transitions[listed - 1].offset = rule->standard;
  if (!rule->has_summer || (!moment_from_instant((Instant){last, 0}, 0, &moment) && last > 0))
    return;
  for (int year = moment.year - 1; year < moment.year - 1 + RULED_YEARS; year++) {
    Transition start = transition_of(&rule->start, year, rule->standard, rule->summer);
    Transition end = transition_of(&rule->end, year, rule->summer, rule->standard);
    add_ruled(timeline, listed, start.start <= end.start ? start : end);
    add_ruled(timeline, listed, start.start <= end.start ? end : start);
  }
  timeline->repeats_from =
      (int64_t)calendar_day(moment.year + 2 + CYCLE_YEARS, 1, 1) * SECONDS_A_DAY;
}

/* The file: a block with times of four bytes; from version 2 on, one with eight, and the footer. */

enum { TYPE_SIZE = 6 };

typedef struct Block {
  bool is_last; /* of a file of version 1 */
  size_t time_size, time_count, type_count, leap_count;
  const char *times, *type_numbers, *types;
} Block;

static int64_t read_signed(const char *bytes, size_t size) {
  uint64_t word = (signed char)bytes[0] < 0 ? UINT64_MAX : 0;
  for (size_t i = 0; i < size; i++)
    word = word << 8 | (unsigned char)bytes[i];
  return (int64_t)word;
}

static bool take_block(Text *rest, size_t time_size, Block *block) {
  enum { VERSION_AT = 4, COUNTS_AT = 20, HEADER_SIZE = 44 };
  enum { UTC_FLAGS, STANDARD_FLAGS, LEAPS, TIMES, TYPES, LETTERS, COUNTS };
  if (rest->length < HEADER_SIZE || !text_starts_with(*rest, text_of("TZif")))
    return false;
  const uint64_t sizes[COUNTS] = {1, 1, time_size + 4, time_size + 1, TYPE_SIZE, 1};
  uint64_t size = HEADER_SIZE;
  uint32_t counts[COUNTS];
  for (size_t i = 0; i < COUNTS; i++) {
    counts[i] = (uint32_t)read_signed(rest->bytes + COUNTS_AT + 4 * i, 4);
    size += counts[i] * sizes[i];
  }
  if (size > rest->length || counts[TYPES] == 0)
    return false;
  *block = (Block){
      rest->bytes[VERSION_AT] == 0,      time_size, counts[TIMES], counts[TYPES], counts[LEAPS],
      .times = rest->bytes + HEADER_SIZE};
  block->type_numbers = block->times + block->time_count * time_size;
  block->types = block->type_numbers + block->time_count;
  *rest = text_after(*rest, (size_t)size);
  return true;
}

static bool add_listed(Timeline *timeline, const Block *block, int64_t start, size_t type) {
  if (type >= block->type_count)
    return false;
  int64_t offset = read_signed(block->types + type * TYPE_SIZE, 4);
  timeline->transitions[timeline->count++] = (Transition){start, (int)offset};
  return is_offset(offset);
}

static bool list_transitions(Timeline *timeline, const Block *block) {
  bool is_sound = add_listed(timeline, block, INT64_MIN, 0);
  for (size_t i = 0; is_sound && i < block->time_count; i++) {
    int64_t start = read_signed(block->times + i * block->time_size, block->time_size);
    is_sound = start > timeline->transitions[i].start &&
               add_listed(timeline, block, start, (unsigned char)block->type_numbers[i]);
  }
  return is_sound;
}

static bool follow_footer(Timeline *timeline, Text rest) {
  const char *end = take(&rest, '\n') ? memchr(rest.bytes, '\n', rest.length) : NULL;
  Rule rule = {0};
  if (end == NULL || end == rest.bytes)
    return end != NULL;
  if (!read_rule((Text){rest.bytes, (size_t)(end - rest.bytes)}, &rule))
    return false;
  follow_rule(timeline, &rule);
  return true;
}

static Timeline *refuse(const char *cause, Problem *problem) {
  problem_set(problem, PROBLEM_DATA, "%s", cause);
  return NULL;
}

Timeline *tzif_read(Text bytes, Problem *problem) {
  Block block;
  if (!take_block(&bytes, 4, &block))
    return refuse("it is no TZif file", problem);
  bool has_footer = !block.is_last;
  if (has_footer && !take_block(&bytes, 8, &block))
    return refuse("it is damaged", problem);
  if (block.leap_count > 0)
    return refuse("it counts leap seconds, which timestamps do not", problem);
  size_t most = 1 + block.time_count + (size_t)2 * RULED_YEARS;
  Timeline *timeline = memory_alloc(sizeof *timeline + most * sizeof(Transition));
  if (timeline == NULL) {
    problem_no_memory(problem);
    return NULL;
  }
  *timeline = (Timeline){.repeats_from = INT64_MAX};
  if (list_transitions(timeline, &block) && (!has_footer || follow_footer(timeline, bytes)))
    return timeline;
  memory_free(timeline);
  return refuse("it is damaged", problem);
}

Period timeline_period(const Timeline *timeline, int64_t seconds) {
  int64_t shift = 0;
  if (seconds >= timeline->repeats_from)
    shift = ((seconds - timeline->repeats_from) / CYCLE_SECONDS + 1) * CYCLE_SECONDS;
  const Transition *found = timeline->transitions, *end = found + timeline->count;
  for (size_t count = timeline->count; count > 1; count -= count / 2)
    found += found[count / 2].start <= seconds - shift ? count / 2 : 0;
  return (Period){found->offset, found + 1 < end ? found[1].start + shift : INT64_MAX};
}
