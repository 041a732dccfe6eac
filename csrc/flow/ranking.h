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
  uint64_t hint;   /* see ranking_hint */
} Rank;

/* Where the links are. An entry is in as many rankings as its payload has Ranks. */
typedef struct Ranks {
  const Bag *bag;
  size_t offset;
} Ranks;

/* What a place is sought for. It is compared with an entry only if their hints are equal. */
typedef struct RankSearch RankSearch;
struct RankSearch {
  int (*compare)(const RankSearch *search, EntryId id);
  uint64_t hint;
};

/* A number that never falls as values rise, or if descending as they fall. Nulls come last. */
uint64_t ranking_hint(Value value, bool is_descending);

static inline Ranks ranks_of(const Bag *bag) {
  return (Ranks){bag, 0};
}

static inline Rank *rank_of(Ranks ranks, EntryId id) {
  return (void *)((char *)bag_payload(ranks.bag, id) + ranks.offset);
}

static inline int64_t ranking_size(Ranks ranks, EntryId root) {
  return root == NO_ENTRY ? 0 : (int64_t)rank_of(ranks, root)->weight;
}

void ranking_insert(Ranks ranks, EntryId *root, EntryId id, const RankSearch *search);

/* Its count must be 0. */
void ranking_remove(Ranks ranks, EntryId *root, EntryId id);

/* To be called when an entry's count has changed. */
void ranking_reweigh(Ranks ranks, EntryId id);

/* The entry at a place, from 0 to less than the size. */
EntryId ranking_at(Ranks ranks, EntryId root, int64_t place);

/* The first place of an entry. */
int64_t ranking_place(Ranks ranks, EntryId id);

/* How many places come before what is sought. */
int64_t ranking_search(Ranks ranks, EntryId root, const RankSearch *search);

/* Appends the rows from the place `first` to before `end` to a buffer of Counted. */
void ranking_list(Ranks ranks, EntryId root, int64_t first, int64_t end, Buffer *rows);

#endif
