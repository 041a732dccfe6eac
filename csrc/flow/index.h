/*
 * A collection's rows by key, for any number of joins. Its setting `keys` is a list of selectors.
 * It gives its consumers no rows, only word that its bags have news.
 */
#ifndef WEIR_FLOW_INDEX_H
#define WEIR_FLOW_INDEX_H

#include "flow/flow.h"
#include "flow/members.h"

/* A key's count is that of its rows, whose group is its entry. */
enum { INDEX_ROWS, INDEX_KEYS };

/* A key's payload. A row's is a Member. */
typedef struct Bucket {
  EntryId first;
  EntryId last_match;   /* a guess at the entry of the same key, in whichever index is joined */
  bool matches_nothing; /* its key has a null */
} Bucket;

static inline Bucket *index_bucket(const Node *index, EntryId key) {
  return bag_payload(&index->bags[INDEX_KEYS], key);
}

static inline Member *index_member(const Node *index, EntryId row) {
  return member_of(&index->bags[INDEX_ROWS], row);
}

#endif
