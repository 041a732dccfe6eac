/*
 * Many text keys are parted by one byte after another, in place, so the time goes with their bytes
 * (the American flag sort). Few keys, and those that bytes do not order, go through a heapsort,
 * since qsort takes no context and may allocate.
 */
#include "batch/rank.h"

#include "batch/compare.h"

enum { FEW = 48, ENDED = 0, WIDE = 1 + 0x80, DIGITS = 1 + 256 };

typedef struct Ranking {
  const Field *fields;
  bool in_any_case;
} Ranking;

int compare_in_any_case(Value a, Value b) {
  return a.type == VALUE_TEXT && b.type == VALUE_TEXT
             ? text_compare_in_any_case(value_as_text(a), value_as_text(b))
             : value_compare(a, b);
}

static bool is_before(Ranking ranking, uint32_t a, uint32_t b) {
  Value left = ranking.fields[a].key, right = ranking.fields[b].key;
  return (ranking.in_any_case ? compare_in_any_case(left, right) : value_compare(left, right)) < 0;
}

static void sift_down(Ranking ranking, uint32_t *heap, uint32_t at, uint32_t count) {
  uint32_t sinking = heap[at];
  for (uint32_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && is_before(ranking, heap[child], heap[child + 1]);
    if (!is_before(ranking, sinking, heap[child]))
      break;
    heap[at] = heap[child];
  }
  heap[at] = sinking;
}

static void heapsort_ranks(Ranking ranking, uint32_t *ranks, uint32_t count) {
  for (uint32_t i = count / 2; i-- > 0;)
    sift_down(ranking, ranks, i, count);
  for (uint32_t end = count; end-- > 1;) {
    uint32_t greatest = ranks[0];
    ranks[0] = ranks[end];
    ranks[end] = greatest;
    sift_down(ranking, ranks, 0, end);
  }
}

/* In any case, the length comes first, and all bytes past ASCII are the one digit WIDE. */
static unsigned digit_of(Ranking ranking, uint32_t field, size_t depth) {
  const Value *key = &ranking.fields[field].key;
  if (ranking.in_any_case && depth < sizeof key->length)
    return 1 + (key->length >> 8 * (sizeof key->length - 1 - depth) & 0xFF);
  depth -= ranking.in_any_case ? sizeof key->length : 0;
  if (depth >= key->length)
    return ENDED;
  unsigned byte = (unsigned char)key->as.bytes[depth];
  if (ranking.in_any_case && byte >= 0x80)
    return WIDE;
  return 1 + (ranking.in_any_case && byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
}

/* Afterwards those with digit d lie from `starts[d]` to `starts[d + 1]`. */
static void part_by_digit(Ranking ranking, uint32_t *ranks, uint32_t count, size_t depth,
                          uint32_t starts[DIGITS + 1]) {
  uint32_t next[DIGITS] = {0};
  for (uint32_t i = 0; i < count; i++)
    next[digit_of(ranking, ranks[i], depth)]++;
  starts[0] = 0;
  for (unsigned digit = 0; digit < DIGITS; digit++) {
    starts[digit + 1] = starts[digit] + next[digit];
    next[digit] = starts[digit];
  }
  for (unsigned digit = 0; digit < DIGITS; digit++) {
    while (next[digit] < starts[digit + 1]) {
      uint32_t from = next[digit], moved = ranks[from];
      uint32_t to = next[digit_of(ranking, moved, depth)]++;
      ranks[from] = ranks[to];
      ranks[to] = moved;
    }
  }
}

/* The largest part is left to the loop, so the recursion is no deeper than log2(count). */
static void sort_by_digits(Ranking ranking, uint32_t *ranks, uint32_t count, size_t depth) {
  for (; count > FEW; depth++) {
    uint32_t starts[DIGITS + 1], largest = 0, *rest = ranks;
    part_by_digit(ranking, ranks, count, depth, starts);
    for (unsigned digit = ENDED + 1; digit < DIGITS; digit++) {
      uint32_t size = starts[digit + 1] - starts[digit], *part = ranks + starts[digit];
      if (ranking.in_any_case && digit == WIDE && depth >= sizeof(uint32_t)) {
        heapsort_ranks(ranking, part, size);
      } else if (size > largest) {
        sort_by_digits(ranking, rest, largest, depth + 1);
        rest = part;
        largest = size;
      } else if (size > 1) {
        sort_by_digits(ranking, part, size, depth + 1);
      }
    }
    ranks = rest;
    count = largest;
  }
  heapsort_ranks(ranking, ranks, count);
}

void rank_fields(uint32_t *ranks, uint32_t count, const Field *fields, bool in_any_case) {
  Ranking ranking = {fields, in_any_case};
  bool is_text = true;
  for (uint32_t i = 0; i < count; i++)
    is_text = is_text && fields[ranks[i]].key.type == VALUE_TEXT;
  if (is_text)
    sort_by_digits(ranking, ranks, count, 0);
  else
    heapsort_ranks(ranking, ranks, count);
}
