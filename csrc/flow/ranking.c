#include "flow/ranking.h"

#include "base/hash.h"

enum { BEFORE, AFTER };

static uint64_t priority(const Bag *bag, EntryId id) {
  return hash_word(id, bag->store->seed);
}

static void weigh(const Bag *bag, EntryId id) {
  Rank *rank = rank_of(bag, id);
  rank->weight = (uint64_t)bag_count(bag, id) +
                 (uint64_t)ranking_size(bag, rank->children[BEFORE]) +
                 (uint64_t)ranking_size(bag, rank->children[AFTER]);
}

void ranking_reweigh(const Bag *bag, EntryId id) {
  for (; id != NO_ENTRY; id = rank_of(bag, id)->parent)
    weigh(bag, id);
}

static EntryId *link_to(const Bag *bag, EntryId *root, EntryId id) {
  EntryId parent = rank_of(bag, id)->parent;
  if (parent == NO_ENTRY)
    return root;
  EntryId *children = rank_of(bag, parent)->children;
  return &children[children[AFTER] == id];
}

/* The entry takes its parent's place. */
static void rotate_up(const Bag *bag, EntryId *root, EntryId id) {
  Rank *rank = rank_of(bag, id);
  EntryId parent = rank->parent;
  Rank *above = rank_of(bag, parent);
  int side = above->children[AFTER] == id;
  *link_to(bag, root, parent) = id;
  rank->parent = above->parent;
  above->children[side] = rank->children[!side];
  if (above->children[side] != NO_ENTRY)
    rank_of(bag, above->children[side])->parent = parent;
  rank->children[!side] = parent;
  above->parent = id;
  weigh(bag, parent);
  weigh(bag, id);
}

void ranking_insert(const Bag *bag, EntryId *root, EntryId id, RankOrder order, const void *owner) {
  Rank *rank = rank_of(bag, id);
  EntryId *link = root;
  for (; *link != NO_ENTRY; link = &rank_of(bag, *link)->children[order(owner, id, *link) >= 0])
    rank->parent = *link;
  *link = id;
  ranking_reweigh(bag, id);
  while (rank->parent != NO_ENTRY && priority(bag, id) > priority(bag, rank->parent))
    rotate_up(bag, root, id);
}

void ranking_remove(const Bag *bag, EntryId *root, EntryId id) {
  const EntryId *children = rank_of(bag, id)->children;
  while (children[BEFORE] != NO_ENTRY || children[AFTER] != NO_ENTRY) {
    bool takes_after = children[BEFORE] == NO_ENTRY ||
                       (children[AFTER] != NO_ENTRY &&
                        priority(bag, children[AFTER]) > priority(bag, children[BEFORE]));
    rotate_up(bag, root, children[takes_after]);
  }
  *link_to(bag, root, id) = NO_ENTRY;
}

EntryId ranking_at(const Bag *bag, EntryId root, int64_t place) {
  for (EntryId id = root;;) {
    const EntryId *children = rank_of(bag, id)->children;
    int64_t first = ranking_size(bag, children[BEFORE]), end = first + bag_count(bag, id);
    if (place >= first && place < end)
      return id;
    id = children[place >= end];
    place -= place >= end ? end : 0;
  }
}

int64_t ranking_place(const Bag *bag, EntryId id) {
  int64_t place = ranking_size(bag, rank_of(bag, id)->children[BEFORE]);
  for (EntryId parent; (parent = rank_of(bag, id)->parent) != NO_ENTRY; id = parent) {
    if (rank_of(bag, parent)->children[AFTER] == id)
      place += ranking_size(bag, parent) - ranking_size(bag, id);
  }
  return place;
}
