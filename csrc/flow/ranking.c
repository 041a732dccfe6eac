#include "flow/ranking.h"

#include <math.h>

#include "base/hash.h"

enum { BEFORE, AFTER };

static uint64_t hint_of_number(double number) {
  Value bits = value_float(number + 0.0); /* which is not -0.0 */
  uint64_t word = (uint64_t)bits.as.integer;
  return isnan(number) ? UINT64_MAX : number < 0 ? ~word : word | 1ULL << 63;
}

static uint64_t hint_of_text(Text text) {
  uint64_t word = 0;
  for (size_t i = 0; i < sizeof word; i++)
    word = word << 8 | (i < text.length ? (unsigned char)text.bytes[i] : 0);
  return word;
}

/* Its top two bits are the type's. */
uint64_t ranking_hint(Value value, bool is_descending) {
  enum { BOOLEANS, NUMBERS, TEXTS, TABLES };
  if (value_is_missing(value))
    return UINT64_MAX;
  uint64_t type = value.type == VALUE_BOOLEAN ? BOOLEANS : TABLES, word = 0;
  if (value_is_number(value)) {
    type = NUMBERS;
    word = hint_of_number(value.type == VALUE_FLOAT ? value.as.real : (double)value.as.integer);
  } else if (value.type == VALUE_TEXT) {
    type = TEXTS;
    word = hint_of_text(value_as_text(value));
  }
  uint64_t hint = type << 62 | word >> 2;
  return is_descending ? ~hint : hint;
}

static int compare(Ranks ranks, const RankSearch *search, EntryId id) {
  uint64_t hint = rank_of(ranks, id)->hint;
  return search->hint == hint ? search->compare(search, id) : search->hint < hint ? -1 : 1;
}

static uint64_t priority(Ranks ranks, EntryId id) {
  return hash_word(id, ranks.bag->store->seed);
}

static void weigh(Ranks ranks, EntryId id) {
  Rank *rank = rank_of(ranks, id);
  rank->weight = (uint64_t)bag_count(ranks.bag, id) +
                 (uint64_t)ranking_size(ranks, rank->children[BEFORE]) +
                 (uint64_t)ranking_size(ranks, rank->children[AFTER]);
}

void ranking_reweigh(Ranks ranks, EntryId id) {
  if (id == NO_ENTRY)
    return;
  uint64_t before = rank_of(ranks, id)->weight;
  weigh(ranks, id);
  uint64_t gain = rank_of(ranks, id)->weight - before;
  while (gain != 0 && (id = rank_of(ranks, id)->parent) != NO_ENTRY)
    rank_of(ranks, id)->weight += gain;
}

static EntryId *link_to(Ranks ranks, EntryId *root, EntryId id) {
  EntryId parent = rank_of(ranks, id)->parent;
  if (parent == NO_ENTRY)
    return root;
  EntryId *children = rank_of(ranks, parent)->children;
  return &children[children[AFTER] == id];
}

/* The entry takes its parent's place. */
static void rotate_up(Ranks ranks, EntryId *root, EntryId id) {
  Rank *rank = rank_of(ranks, id);
  EntryId parent = rank->parent;
  Rank *above = rank_of(ranks, parent);
  int side = above->children[AFTER] == id;
  *link_to(ranks, root, parent) = id;
  rank->parent = above->parent;
  above->children[side] = rank->children[!side];
  if (above->children[side] != NO_ENTRY)
    rank_of(ranks, above->children[side])->parent = parent;
  rank->children[!side] = parent;
  above->parent = id;
  weigh(ranks, parent);
  weigh(ranks, id);
}

void ranking_insert(Ranks ranks, EntryId *root, EntryId id, const RankSearch *search) {
  Rank *rank = rank_of(ranks, id);
  EntryId *link = root;
  rank->hint = search->hint;
  for (; *link != NO_ENTRY;
       link = &rank_of(ranks, *link)->children[compare(ranks, search, *link) >= 0])
    rank->parent = *link;
  *link = id;
  ranking_reweigh(ranks, id);
  while (rank->parent != NO_ENTRY && priority(ranks, id) > priority(ranks, rank->parent))
    rotate_up(ranks, root, id);
}

void ranking_remove(Ranks ranks, EntryId *root, EntryId id) {
  const EntryId *children = rank_of(ranks, id)->children;
  while (children[BEFORE] != NO_ENTRY || children[AFTER] != NO_ENTRY) {
    bool takes_after = children[BEFORE] == NO_ENTRY ||
                       (children[AFTER] != NO_ENTRY &&
                        priority(ranks, children[AFTER]) > priority(ranks, children[BEFORE]));
    rotate_up(ranks, root, children[takes_after]);
  }
  *link_to(ranks, root, id) = NO_ENTRY;
}

/* The nearer side is tried first, so the way to either end looks at no entry beside it. */
EntryId ranking_at(Ranks ranks, EntryId root, int64_t place) {
  for (EntryId id = root;;) {
    const EntryId *children = rank_of(ranks, id)->children;
    int64_t beyond[] = {[BEFORE] = place, [AFTER] = ranking_size(ranks, id) - 1 - place};
    int side = beyond[AFTER] < beyond[BEFORE];
    if (beyond[side] >= ranking_size(ranks, children[side])) {
      side = !side;
      if (beyond[side] >= ranking_size(ranks, children[side]))
        return id;
    }
    id = children[side];
    place = side == BEFORE ? place : ranking_size(ranks, id) - 1 - beyond[AFTER];
  }
}

int64_t ranking_place(Ranks ranks, EntryId id) {
  int64_t place = ranking_size(ranks, rank_of(ranks, id)->children[BEFORE]);
  for (EntryId parent; (parent = rank_of(ranks, id)->parent) != NO_ENTRY; id = parent) {
    if (rank_of(ranks, parent)->children[AFTER] == id)
      place += ranking_size(ranks, parent) - ranking_size(ranks, id);
  }
  return place;
}

int64_t ranking_search(Ranks ranks, EntryId root, const RankSearch *search) {
  int64_t place = 0;
  for (EntryId id = root; id != NO_ENTRY;) {
    const EntryId *children = rank_of(ranks, id)->children;
    bool is_after = compare(ranks, search, id) > 0;
    place += is_after ? ranking_size(ranks, id) - ranking_size(ranks, children[AFTER]) : 0;
    id = children[is_after];
  }
  return place;
}

void ranking_list(Ranks ranks, EntryId root, int64_t first, int64_t end, Buffer *rows) {
  for (EntryId id = root; id != NO_ENTRY && first < end && end > 0;) {
    const EntryId *children = rank_of(ranks, id)->children;
    int64_t start = ranking_size(ranks, children[BEFORE]), stop = start + bag_count(ranks.bag, id);
    if (first < start)
      ranking_list(ranks, children[BEFORE], first, end, rows);
    int64_t count = (stop < end ? stop : end) - (start > first ? start : first);
    if (count > 0)
      buffer_append(rows, &(Counted){bag_entry(ranks.bag, id)->row, count}, sizeof(Counted));
    first -= stop;
    end -= stop;
    id = children[AFTER];
  }
}
