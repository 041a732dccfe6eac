/* One pass from the last item to the first, which sums up the items after each. */
#include "base/simd.h"
#include "pattern/items.h"

#include <stdatomic.h>

/* What is known of an attempt to match the items from some one on. */
typedef struct Tail {
  ByteSet first;       /* it fails at any other byte */
  bool never_fails;    /* wherever it starts */
  bool matches_at_end; /* surely, if it starts at the end of the subject */
  bool is_anchored;    /* it ends in `$`, and a scan from there bounds where it can start */
} Tail;

static bool is_repetition(const Item *item) {
  return item->operation == ITEM_OPTIONAL || item->operation == ITEM_GREEDY ||
         item->operation == ITEM_LAZY;
}

static Tail tail_of_repetition(const Item *item, Tail next) {
  bool takes_all = item->operation != ITEM_OPTIONAL && item->takes_any_byte;
  Tail tail = {item->set, .is_anchored = next.is_anchored && !takes_all};
  if (item->least == 0) {
    tail.first = byte_set_union(item->set, next.first);
    tail.never_fails = next.never_fails || (takes_all && next.matches_at_end);
    tail.matches_at_end = next.matches_at_end;
  }
  return tail;
}

static Tail tail_of_operation(const Item *item, Tail next) {
  switch (item->operation) {
  case ITEM_ACCEPT:
    return (Tail){byte_set_full(), .never_fails = true, .matches_at_end = true};
  case ITEM_END:
    return (Tail){.matches_at_end = true, .is_anchored = true};
  case ITEM_COUNTED:
    return (Tail){item->set, .is_anchored = next.is_anchored};
  case ITEM_BALANCED:
    return (Tail){.first = byte_set_of(item->open)};
  case ITEM_FRONTIER:
    return (Tail){byte_set_intersection(item->set, next.first), .is_anchored = next.is_anchored};
  case ITEM_REFERENCE:
    return (Tail){.first = byte_set_full()};
  default:
    return tail_of_repetition(item, next);
  }
}

static Tail tail_of(const Item *item, Tail next) {
  Tail tail = tail_of_operation(item, next);
  if (item->literal.length == 0)
    return tail;
  return (Tail){byte_set_of(item->literal.bytes[0]), .is_anchored = tail.is_anchored};
}

/* Whether a repetition can only succeed at its longest, or will succeed there at its first try. */
static bool only_longest_counts(const Item *item, Tail next) {
  if (byte_set_is_empty(byte_set_intersection(item->set, next.first)))
    return true;
  if (item->operation == ITEM_GREEDY && item->takes_any_byte && next.matches_at_end)
    return true;
  return item->operation != ITEM_LAZY && next.never_fails;
}

static void plan_repetition(Item *item, Tail next) {
  item->passed = byte_set_difference(item->set, next.first);
  item->has_anchored_tail = next.is_anchored;
  if (only_longest_counts(item, next))
    item->operation = item->operation == ITEM_OPTIONAL ? ITEM_SKIP : ITEM_RUN;
}

static void link_retries(Pattern *pattern) {
  uint16_t retry = NO_ITEM;
  for (uint32_t i = 0; i < pattern->item_count; i++) {
    pattern->items[i].retry = retry;
    if (is_repetition(&pattern->items[i]))
      retry = (uint16_t)i;
  }
}

/* From later in its run, a first repetition could only end where it has been tried already. */
static bool fails_by_runs(const Pattern *pattern) {
  for (uint32_t i = 0; i < pattern->item_count; i++) {
    if (pattern->items[i].operation == ITEM_REFERENCE)
      return false;
  }
  Operation first = pattern->items[0].operation;
  return pattern->items[0].literal.length == 0 &&
         (first == ITEM_RUN || first == ITEM_GREEDY || first == ITEM_LAZY);
}

static bool is_one_run(const Pattern *pattern) {
  const Item *items = pattern->items;
  return pattern->item_count == 2 && !pattern->is_anchored && pattern->capture_count == 0 &&
         items[0].operation == ITEM_RUN && items[0].least == 1 &&
         items[1].operation == ITEM_ACCEPT &&
         items[0].literal.length + items[1].literal.length == 0;
}

/* Remembered, since a pattern may be compiled for every row. */
static bool uses_simd(void) {
  enum { UNKNOWN, NO, YES };
  static atomic_int answer;
  if (answer == UNKNOWN)
    answer = simd_is_usable() ? YES : NO;
  return answer == YES;
}

void pattern_plan(Pattern *pattern) {
  Tail tail = {0};
  for (uint32_t i = pattern->item_count; i-- > 0;) {
    Item *item = &pattern->items[i];
    item->takes_any_byte = byte_set_is_full(item->set);
    pattern->shortest += item->literal.length + item->least;
    Tail next = tail;
    tail = tail_of(item, next);
    if (is_repetition(item))
      plan_repetition(item, next);
  }
  link_retries(pattern);
  pattern->passed = byte_set_complement(tail.first);
  pattern->passes_bytes = !byte_set_is_empty(pattern->passed);
  pattern->has_anchored_tail = tail.is_anchored;
  pattern->fails_by_runs = fails_by_runs(pattern);
  pattern->is_one_run = is_one_run(pattern);
  pattern->uses_simd = uses_simd();
}
