/* The backtracking matcher. It is compiled twice, with SIMD and without. */
#include "pattern/items.h"
#include "pattern/scan.h"

#include <assert.h>

/* In place of a position, where something does not match. */
#define NOWHERE SIZE_MAX

static ALWAYS_INLINE size_t match_text(Scanner *scanner, Text text, size_t at) {
  if (text.length > scanner->length - at)
    return NOWHERE;
  const char *bytes = scanner->bytes + at;
  if (text.length > WINDOW) {
    scanner->fuel -= (int64_t)(text.length / WINDOW);
    return memcmp(bytes, text.bytes, text.length) == 0 ? at + text.length : NOWHERE;
  }
  for (size_t i = 0; i < text.length; i++) {
    if (bytes[i] != text.bytes[i])
      return NOWHERE;
  }
  return at + text.length;
}

static ALWAYS_INLINE size_t match_counted(Scanner *scanner, const Item *item, size_t at) {
  if (item->least > scanner->length - at)
    return NOWHERE;
  scanner->fuel -= item->least / WINDOW;
  for (size_t end = at + item->least; at < end; at++) {
    if (!byte_set_has(&item->set, scanner->bytes[at]))
      return NOWHERE;
  }
  return at;
}

static ALWAYS_INLINE size_t match_balanced(Scanner *scanner, const Item *item, size_t at) {
  if (at == scanner->length || scanner->bytes[at] != item->open)
    return NOWHERE;
  for (size_t depth = 1; (at = scan_forward(scanner, &item->set, at + 1)) < scanner->length;) {
    scanner->fuel--;
    if (scanner->bytes[at] != item->close)
      depth++;
    else if (--depth == 0)
      return at + 1;
  }
  return NOWHERE;
}

/* There is a NUL before the subject and after it. */
static ALWAYS_INLINE bool is_frontier(const Scanner *scanner, const ByteSet *set, size_t at) {
  bool before = at > 0 ? byte_set_has(set, scanner->bytes[at - 1]) : byte_set_has(set, '\0');
  bool after =
      at < scanner->length ? byte_set_has(set, scanner->bytes[at]) : byte_set_has(set, '\0');
  return !before && after;
}

static ALWAYS_INLINE Extent extent_of(const Capture *capture, const uint32_t *marks) {
  return (Extent){marks[capture->start.item] + capture->start.offset,
                  marks[capture->end.item] + capture->end.offset};
}

static ALWAYS_INLINE size_t match_reference(Scanner *scanner, const Capture *capture,
                                            const uint32_t *marks, size_t at) {
  if (capture->is_position)
    return NOWHERE;
  Extent extent = extent_of(capture, marks);
  return match_text(scanner, (Text){scanner->bytes + extent.start, extent.end - extent.start}, at);
}

static ALWAYS_INLINE size_t back_by(size_t at, size_t length, size_t floor) {
  return at - floor > length ? at - length : floor;
}

/*
 * A place from `floor` on, before which the items from `first` on cannot start, given that they end
 * in `$`. Each is taken backwards from there, at its longest.
 */
static ALWAYS_INLINE size_t earliest_start(Scanner *scanner, const Pattern *pattern,
                                           const Item *first, size_t floor) {
  size_t at = scanner->length;
  for (const Item *item = pattern->items + pattern->item_count; item > first;) {
    Operation operation = (--item)->operation;
    if (operation == ITEM_RUN || operation == ITEM_GREEDY || operation == ITEM_LAZY)
      at = scan_back(scanner, &item->set, at, floor);
    else if (operation == ITEM_OPTIONAL || operation == ITEM_SKIP)
      at = back_by(at, 1, floor);
    else
      at = back_by(at, item->least, floor);
    at = back_by(at, item->literal.length, floor);
  }
  return at;
}

/* The last end before `end` that is worth trying, for a greedy item whose run starts at `start`. */
static ALWAYS_INLINE size_t shorten(Scanner *scanner, const Item *item, size_t start, size_t end) {
  size_t floor = start + item->least;
  end = scan_back(scanner, &item->passed, end, floor);
  return end > floor ? end - 1 : NOWHERE;
}

static ALWAYS_INLINE size_t run_end(Scanner *scanner, const Item *item, size_t at) {
  return item->takes_any_byte ? scanner->length : scan_forward(scanner, &item->set, at);
}

static ALWAYS_INLINE size_t match_lazy(Scanner *scanner, const Pattern *pattern, const Item *item,
                                       size_t at) {
  if (!item->has_anchored_tail)
    return scan_forward(scanner, &item->passed, at);
  size_t earliest = earliest_start(scanner, pattern, item + 1, at);
  return run_end(scanner, item, at) >= earliest ? earliest : NOWHERE;
}

/* Where an item's operation ends at its first try. */
static ALWAYS_INLINE size_t match_operation(Scanner *scanner, const Pattern *pattern,
                                            const Item *item, const uint32_t *marks, size_t at) {
  switch (item->operation) {
  case ITEM_RUN:
  case ITEM_GREEDY: {
    size_t end = run_end(scanner, item, at);
    return end - at >= item->least ? end : NOWHERE;
  }
  case ITEM_COUNTED:
    return match_counted(scanner, item, at);
  case ITEM_OPTIONAL:
  case ITEM_SKIP:
    return at + scan_has(scanner, &item->set, at);
  case ITEM_LAZY:
    return match_lazy(scanner, pattern, item, at);
  case ITEM_BALANCED:
    return match_balanced(scanner, item, at);
  case ITEM_FRONTIER:
    return is_frontier(scanner, &item->set, at) ? at : NOWHERE;
  case ITEM_REFERENCE:
    return match_reference(scanner, &pattern->captures[item->capture], marks, at);
  case ITEM_END:
    return at == scanner->length ? at : NOWHERE;
  case ITEM_ACCEPT:
    break;
  }
  return at;
}

/* The next end to try for a repetition that took the bytes from `start` to `end`. */
static ALWAYS_INLINE size_t match_again(Scanner *scanner, const Item *item, size_t start,
                                        size_t end) {
  if (item->operation == ITEM_GREEDY)
    return shorten(scanner, item, start, end);
  if (item->operation == ITEM_OPTIONAL)
    return end > start ? start : NOWHERE;
  assert(item->operation == ITEM_LAZY);
  return scan_has(scanner, &item->set, end) ? scan_forward(scanner, &item->passed, end + 1)
                                            : NOWHERE;
}

/* The end of the match that starts at `at`. NOWHERE if there is none, or the fuel ran out. */
static ALWAYS_INLINE size_t match_here(Scanner *scanner, const Pattern *pattern, uint32_t *marks,
                                       size_t at) {
  const Item *item = pattern->items;
  for (uint32_t i = 0; i < pattern->item_count; i++, item++) {
    marks[i] = (uint32_t)at;
    if (item->literal.length > 0)
      at = match_text(scanner, item->literal, at);
    if (at != NOWHERE)
      at = match_operation(scanner, pattern, item, marks, at);
    while (at == NOWHERE) {
      if (--scanner->fuel < 0 || item->retry == NO_ITEM)
        return NOWHERE;
      i = item->retry;
      item = &pattern->items[i];
      at = match_again(scanner, item, marks[i] + item->literal.length, marks[i + 1]);
    }
  }
  return at;
}

/* The first place from `at` on where a match might start. */
static ALWAYS_INLINE size_t next_start(Scanner *scanner, const Pattern *pattern, size_t at) {
  if (pattern->items->literal.length > 1)
    at = scan_for_literal(scanner, pattern->items->literal, at);
  return pattern->passes_bytes ? scan_forward(scanner, &pattern->passed, at) : at;
}

static ALWAYS_INLINE Search search(Scanner *scanner, const Pattern *pattern, size_t at,
                                   size_t last_end, Match *match) {
  uint32_t marks[MOST_ITEMS];
  if (pattern->has_anchored_tail && !pattern->is_anchored)
    at = earliest_start(scanner, pattern, pattern->items, at);
  for (;; at++) {
    if (!pattern->is_anchored) {
      at = next_start(scanner, pattern, at);
      if (scanner->length - at < pattern->shortest)
        return SEARCH_FAILED;
    }
    size_t end = match_here(scanner, pattern, marks, at);
    if (end != NOWHERE && end != last_end) {
      match->whole = (Extent){(uint32_t)at, (uint32_t)end};
      for (uint32_t i = 0; i < pattern->capture_count; i++)
        match->captures[i] = extent_of(&pattern->captures[i], marks);
      return SEARCH_FOUND;
    }
    if (scanner->fuel < 0)
      return SEARCH_GAVE_UP;
    if (pattern->is_anchored)
      return SEARCH_FAILED;
    if (end == NOWHERE && pattern->fails_by_runs)
      at = run_end(scanner, pattern->items, at);
    if (at == scanner->length)
      return SEARCH_FAILED;
  }
}

#if SIMD_IS_BUILT
SIMD __attribute__((flatten)) static Search search_simd(const Pattern *pattern, Text subject,
                                                        size_t from, size_t last_end, Match *match,
                                                        int64_t *fuel) {
  SimdVector spare;
  Scanner scanner = scanner_for_simd(subject, &spare, *fuel);
  Search outcome = search(&scanner, pattern, from, last_end, match);
  *fuel = scanner.fuel;
  return outcome;
}

/* A run is not empty, so it cannot end where the last match did. */
SIMD __attribute__((flatten)) static Search
search_run_simd(const Pattern *pattern, Text subject, size_t from, Match *match, int64_t *fuel) {
  SimdVector spare;
  Scanner scanner = scanner_for_simd(subject, &spare, *fuel);
  size_t start = scan_forward(&scanner, &pattern->passed, from);
  match->whole =
      (Extent){(uint32_t)start, (uint32_t)scan_forward(&scanner, &pattern->items->set, start)};
  *fuel = scanner.fuel;
  return start < subject.length ? SEARCH_FOUND : SEARCH_FAILED;
}
#endif

__attribute__((noinline)) static Search search_portable(const Pattern *pattern, Text subject,
                                                        size_t from, size_t last_end, Match *match,
                                                        int64_t *fuel) {
  Scanner scanner = scanner_portable(subject, *fuel);
  Search outcome = search(&scanner, pattern, from, last_end, match);
  *fuel = scanner.fuel;
  return outcome;
}

Search pattern_search(const Pattern *pattern, Text subject, size_t from, size_t last_end,
                      Match *match, int64_t *fuel) {
  if (subject.length >= UINT32_MAX)
    return SEARCH_GAVE_UP;
  if (from > subject.length || subject.length - from < pattern->shortest)
    return SEARCH_FAILED;
#if SIMD_IS_BUILT
  if (pattern->uses_simd && pattern->is_one_run)
    return search_run_simd(pattern, subject, from, match, fuel);
  if (pattern->uses_simd)
    return search_simd(pattern, subject, from, last_end, match, fuel);
#endif
  return search_portable(pattern, subject, from, last_end, match, fuel);
}
