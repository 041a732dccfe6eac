/*
 * The entries of one group of a bag in order, each as often as its count: a treap, whose links are
 * the entries' payloads. Everything takes logarithmic time, and nothing needs memory.
 */
#ifndef WEIR_FLOW_RANKING_H
#define WEIR_FLOW_RANKING_H

#include "flow/bag.h"

typedef struct Rank {
  EntryId children[2], parent;
  RowId key;       /* the owner's */
  uint64_t weight; /* the counts of this entry and of those under it */
} Rank;

typedef int (*RankOrder)(const void *owner, EntryId a, EntryId b);

static inline Rank *rank_of(const Bag *bag, EntryId id) {
  return bag_payload(bag, id);
}

static inline int64_t ranking_size(const Bag *bag, EntryId root) {
  return root == NO_ENTRY ? 0 : (int64_t)rank_of(bag, root)->weight;
}

void ranking_insert(const Bag *bag, EntryId *root, EntryId id, RankOrder order, const void *owner);

/* Its count must be 0. */
void ranking_remove(const Bag *bag, EntryId *root, EntryId id);

/* To be called when an entry's count has changed. */
void ranking_reweigh(const Bag *bag, EntryId id);

/* The entry at a place, from 0 to less than the size. */
EntryId ranking_at(const Bag *bag, EntryId root, int64_t place);

/* The first place of an entry. */
int64_t ranking_place(const Bag *bag, EntryId id);

#endif
