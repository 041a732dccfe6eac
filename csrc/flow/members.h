/* The entries of one group of a bag as a list, whose links are the entries' payloads. */
#ifndef WEIR_FLOW_MEMBERS_H
#define WEIR_FLOW_MEMBERS_H

#include "flow/bag.h"

typedef struct Member {
  EntryId previous, next;
} Member;

static inline Member *member_of(const Bag *bag, EntryId id) {
  return bag_payload(bag, id);
}

static inline void members_add(const Bag *bag, EntryId *first, EntryId id) {
  member_of(bag, id)->next = *first;
  if (*first != NO_ENTRY)
    member_of(bag, *first)->previous = id;
  *first = id;
}

static inline void members_remove(const Bag *bag, EntryId *first, EntryId id) {
  Member member = *member_of(bag, id);
  if (member.next != NO_ENTRY)
    member_of(bag, member.next)->previous = member.previous;
  *(member.previous != NO_ENTRY ? &member_of(bag, member.previous)->next : first) = member.next;
}

#endif
