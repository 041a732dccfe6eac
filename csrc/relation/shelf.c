/* A bag is a treap, in which the priority of a link is the hash of its number. */
#include "relation/shelf.h"

#include "base/hash.h"
#include "batch/compare.h"
#include "relation/garbage.h"
#include "relation/quantile.h"

/* 0 without memory. */
static uint32_t new_link(Shelf *shelf, Link link) {
  uint32_t number = shelf->first_free;
  if (link.value.type >= VALUE_TEXT && !value_copy(&link.value, &shelf->arena))
    return 0;
  if (number == 0)
    return shelf_link_count(shelf) < UINT32_MAX && buffer_append(&shelf->links, &link, sizeof link)
               ? shelf_link_count(shelf)
               : 0;
  shelf->first_free = shelf_link(shelf, number)->after;
  *shelf_link(shelf, number) = link;
  return number;
}

static Link free_link(Shelf *shelf, uint32_t number) {
  Link link = *shelf_link(shelf, number);
  *shelf_link(shelf, number) = (Link){.after = shelf->first_free};
  shelf->first_free = number;
  return link;
}

/* Lines */

bool line_push(Shelf *shelf, Line *line, Value value, int64_t mark) {
  uint32_t number = new_link(shelf, (Link){value, line->last, .mark = mark});
  if (number == 0)
    return false;
  *(line->last == 0 ? &line->first : &shelf_link(shelf, line->last)->after) = number;
  line->last = number;
  return true;
}

Value line_pop_first(Shelf *shelf, Line *line) {
  Link link = free_link(shelf, line->first);
  *(link.after == 0 ? &line->last : &shelf_link(shelf, link.after)->before) = 0;
  line->first = link.after;
  return link.value;
}

Value line_pop_last(Shelf *shelf, Line *line) {
  Link link = free_link(shelf, line->last);
  *(link.before == 0 ? &line->first : &shelf_link(shelf, link.before)->after) = 0;
  line->last = link.before;
  return link.value;
}

/* Bags */

static inline int order_of(Value a, Value b, bool is_exact) {
  if (a.type == VALUE_INTEGER && b.type == VALUE_INTEGER)
    return (a.as.integer > b.as.integer) - (a.as.integer < b.as.integer);
  if (a.type == VALUE_FLOAT && b.type == VALUE_FLOAT && islessgreater(a.as.real, b.as.real))
    return a.as.real < b.as.real ? -1 : 1;
  int order = value_compare(a, b);
  return order != 0 || !is_exact ? order : rank_among_equals(a) - rank_among_equals(b);
}

static int64_t weight_of(const Shelf *shelf, uint32_t root) {
  return root == 0 ? 0 : shelf_link(shelf, root)->weight;
}

static uint32_t weigh(Shelf *shelf, uint32_t root) {
  Link *link = shelf_link(shelf, root);
  link->weight = weight_of(shelf, link->before) + link->mark + weight_of(shelf, link->after);
  return root;
}

static bool is_above(const Shelf *shelf, uint32_t a, uint32_t b) {
  return hash_word(a, shelf->seed) > hash_word(b, shelf->seed);
}

/* Puts in a new link, or else counts its value once more and frees it. Returns the new root. */
static uint32_t insert(Shelf *shelf, uint32_t root, uint32_t fresh, bool is_exact) {
  if (root == 0)
    return fresh;
  Link *link = shelf_link(shelf, root);
  int order = order_of(shelf_link(shelf, fresh)->value, link->value, is_exact);
  link->weight++;
  if (order == 0) {
    link->mark++;
    free_link(shelf, fresh);
    return root;
  }
  uint32_t *side = order < 0 ? &link->before : &link->after;
  *side = insert(shelf, *side, fresh, is_exact);
  if (*side != fresh || !is_above(shelf, fresh, root))
    return root;
  uint32_t *inner =
      order < 0 ? &shelf_link(shelf, fresh)->after : &shelf_link(shelf, fresh)->before;
  *side = *inner;
  *inner = weigh(shelf, root);
  return weigh(shelf, fresh);
}

bool sorted_bag_add(Shelf *shelf, SortedBag *bag, Value value, bool is_exact) {
  if (shelf->seed == 0)
    shelf->seed = hash_new_seed();
  uint32_t fresh = new_link(shelf, (Link){value, .mark = 1, .weight = 1});
  if (fresh == 0)
    return false;
  bag->root = insert(shelf, bag->root, fresh, is_exact);
  bag->variety += shelf->first_free != fresh;
  return true;
}

/* All of `low` comes before all of `high`. */
static uint32_t unite(Shelf *shelf, uint32_t low, uint32_t high) {
  if (low == 0 || high == 0)
    return low + high;
  if (is_above(shelf, low, high)) {
    shelf_link(shelf, low)->after = unite(shelf, shelf_link(shelf, low)->after, high);
    return weigh(shelf, low);
  }
  shelf_link(shelf, high)->before = unite(shelf, low, shelf_link(shelf, high)->before);
  return weigh(shelf, high);
}

void sorted_bag_remove(Shelf *shelf, SortedBag *bag, Value value, bool is_exact) {
  uint32_t *place = &bag->root;
  Link *link = shelf_link(shelf, *place);
  for (int order = 0; (order = order_of(value, link->value, is_exact)) != 0;) {
    link->weight--;
    place = order < 0 ? &link->before : &link->after;
    link = shelf_link(shelf, *place);
  }
  link->weight--;
  if (--link->mark > 0)
    return;
  Link gone = free_link(shelf, *place);
  *place = unite(shelf, gone.before, gone.after);
  bag->variety--;
}

Value sorted_bag_at(const Shelf *shelf, SortedBag bag, int64_t index) {
  for (const Link *link = shelf_link(shelf, bag.root);;) {
    int64_t before = weight_of(shelf, link->before);
    if (index >= before && index < before + link->mark)
      return link->value;
    uint32_t next = index < before ? link->before : link->after;
    index -= index < before ? 0 : before + link->mark;
    link = shelf_link(shelf, next);
  }
}

/* The pool */

void shelf_tidy(Shelf *shelf) {
  garbage_collect(&shelf->arena, &shelf->live, &shelf->links, sizeof(Link));
}

void shelf_free(Shelf *shelf) {
  buffer_free(&shelf->links);
  arena_free(&shelf->arena);
}
