#include "flow/ranking.h"

#include "base/hash.h"

enum { BEFORE, AFTER };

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
  for (; id != NO_ENTRY; id = rank_of(ranks, id)->parent)
    weigh(ranks, id);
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

void ranking_insert(Ranks ranks, EntryId *root, EntryId id, RankOrder order, const void *owner) {
  Rank *rank = rank_of(ranks, id);
  EntryId *link = root;
  for (; *link != NO_ENTRY; link = &rank_of(ranks, *link)->children[order(owner, *link) >= 0])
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

EntryId ranking_at(Ranks ranks, EntryId root, int64_t place) {
  for (EntryId id = root;;) {
    const EntryId *children = rank_of(ranks, id)->children;
    int64_t first = ranking_size(ranks, children[BEFORE]), end = first + bag_count(ranks.bag, id);
    if (place >= first && place < end)
      return id;
    id = children[place >= end];
    place -= place >= end ? end : 0;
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

int64_t ranking_search(Ranks ranks, EntryId root, RankOrder order, const void *owner) {
  int64_t place = 0;
  for (EntryId id = root; id != NO_ENTRY;) {
    const EntryId *children = rank_of(ranks, id)->children;
    bool is_after = order(owner, id) > 0;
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
