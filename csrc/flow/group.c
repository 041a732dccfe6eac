/*
 * group_by. It keeps a tally for each aggregate of each group, and no rows. Settings: `keys`; the
 * `names` of the columns; and for the aggregates their `forms`, and all their `selectors` in turn.
 */
#include <assert.h>

#include "base/memory.h"
#include "batch/compare.h"
#include "flow/ranking.h"
#include "flow/selector.h"
#include "flow/stages.h"
#include "flow/trace.h"
#include "relation/aggregate_kind.h"
#include "relation/quantile.h"
#include "relation/sort_key.h"

/* A key's payload is its tallies. The values of each tally are a group of one of the other bags. */
enum { KEYS, RANKED, DISTINCT };

typedef struct Tally {
  Total total;
  Moments *moments; /* its own, once it has any */
  int64_t count;    /* of values, or of different ones */
  EntryId root;     /* of its ranking */
} Tally;

/* A tally as the transaction found it. */
typedef struct Saved {
  EntryId key;
  Tally tally;
  Value result;
} Saved;

/* What a list ranks is an array of these, and then of the keys of its order. */
enum { LISTED_SORT_KEY, LISTED_VALUE };

typedef struct Group {
  Node node;
  Value keys, selectors;
  AggregateForm *forms;
  uint32_t *first_selectors;
  uint32_t width; /* the number of aggregates */
  const Shape *shape;
  Sighting *sightings; /* by selector */
  Arena lists;         /* the results of this transaction that are lists */
  Arena rows;          /* those that are on their way out */
  Buffer sort_key;
  Buffer saved; /* for each change of a key, one for each aggregate */
} Group;

static bool open_group(Node *node) {
  Group *group = (Group *)node;
  group->keys = node_setting(node->settings, "keys");
  Value forms = node_setting(node->settings, "forms");
  group->selectors = node_setting(node->settings, "selectors");
  group->width = forms.length;
  group->forms = ARENA_NEW(&node->arena, AggregateForm, group->width);
  group->first_selectors = ARENA_NEW(&node->arena, uint32_t, group->width);
  if (group->forms == NULL || group->first_selectors == NULL)
    return false;
  for (uint32_t i = 0, selectors = 0; i < group->width; selectors += group->forms[i++].arity) {
    group->forms[i] = aggregate_form(forms.as.items[i]);
    group->first_selectors[i] = selectors;
  }
  group->shape = shape_of_names(&node->arena, node_setting(node->settings, "names"));
  group->sightings = sightings_new(&node->arena, group->selectors.length);
  node->layout = (Layout){NULL, group->keys, &node->bags[KEYS]};
  node->bags[KEYS].likeness = node->bags[DISTINCT].likeness = LIKENESS_EQUAL;
  node->bags[KEYS].payload_size = group->width * sizeof(Tally);
  node->bags[RANKED].has_row_in_many_groups = node->bags[DISTINCT].has_row_in_many_groups = true;
  node->bags[RANKED].payload_size = sizeof(Rank);
  return group->shape != NULL && group->sightings != NULL;
}

static SummaryKind summary_of(const Group *group, uint32_t number) {
  return AGGREGATES[group->forms[number].kind].summary;
}

static Tally *tally_of(const Group *group, EntryId key, uint32_t number) {
  return (Tally *)bag_payload(&group->node.bags[KEYS], key) + number;
}

/* Results */

static Value ranked_at(const Group *group, const Tally *tally, int64_t place) {
  const Bag *ranked = &group->node.bags[RANKED];
  return bag_item(ranked, ranking_at(ranks_of(ranked), tally->root, place)).value;
}

static bool list_ranked(Group *group, const Tally *tally, Digest *digest, Problem *problem) {
  Value samples[MOST_SELECTORS] = {0};
  digest->values = ARENA_NEW(&group->lists, Value, (size_t)tally->count);
  for (int64_t place = 0; digest->values != NULL && place < tally->count; place++) {
    Value listed = ranked_at(group, tally, place);
    digest->values[place] = listed.as.items[LISTED_VALUE];
    for (uint32_t i = LISTED_VALUE + 1; i < listed.length; i++) {
      Value key = listed.as.items[i], *sample = &samples[i - LISTED_VALUE];
      if (!value_is_missing(key) && !value_check_order(key, *sample, problem))
        return false;
      *sample = value_is_missing(key) ? *sample : key;
    }
  }
  return digest->values != NULL || problem_no_memory(problem);
}

/* Of the values that are ranked, a quantile or an extreme needs only two. */
static bool find_result(Group *group, EntryId key, uint32_t number, Value *result) {
  static const Moments none;
  const Tally *tally = tally_of(group, key, number);
  AggregateForm form = group->forms[number];
  Problem *problem = &group->node.flow->problem;
  Value picked[2];
  Digest digest = {tally->count, &tally->total, tally->moments != NULL ? tally->moments : &none,
                   .values = picked};
  if (form.kind == AGGREGATE_LIST && !list_ranked(group, tally, &digest, problem))
    return false;
  if (form.kind == AGGREGATE_QUANTILE && tally->count > 0) {
    QuantilePlace place = quantile_place(tally->count, form.fraction);
    picked[0] = ranked_at(group, tally, place.index);
    picked[1] = ranked_at(group, tally, place.index + (place.beyond > 0));
    digest.count = 1 + (place.beyond > 0);
    digest.fraction = place.beyond;
  } else if (summary_of(group, number) == SUMMARY_EXTREME && tally->count > 0) {
    picked[0] = ranked_at(group, tally, 0);
    picked[1] = ranked_at(group, tally, tally->count - 1);
    digest.values += form.kind == AGGREGATE_MAX;
    if (!value_check_order(picked[1], picked[0], problem))
      return false;
  }
  return aggregate_conclude(form.kind, digest, result, problem);
}

/* The row of a group: as it is, or else with the results that were `saved`. */
static bool make_row(Group *group, EntryId key, const Saved *saved, Item *item) {
  Flow *flow = group->node.flow;
  Record *row = record_new(&group->rows, group->shape);
  if (row == NULL)
    return problem_no_memory(&flow->problem);
  *item = (Item){.value = value_record(row)};
  for (uint32_t i = 0; i < group->keys.length; i++)
    row->cells[i] = key_part(group->keys, bag_item(&group->node.bags[KEYS], key).value, i);
  Value *results = row->cells + group->keys.length;
  for (uint32_t i = 0; i < group->width; i++) {
    if (saved != NULL)
      results[i] = saved[i].result;
    else if (!find_result(group, key, i, &results[i]))
      return shape_blame_column(group->shape->fields[group->keys.length + i].key, &flow->problem);
  }
  return true;
}

/* Changes */

static void free_tally(const Group *group, uint32_t number, Tally *tally) {
  total_free(&tally->total);
  if (tally->moments != NULL)
    moments_free(tally->moments, group->forms[number].arity);
  memory_free(tally->moments);
  tally->moments = NULL;
}

/* Makes a copy of the struct a tally of its own. False without memory; it then holds nothing. */
static bool separate_tally(const Group *group, uint32_t number, Tally *copy) {
  const Moments *moments = copy->moments;
  uint32_t width = group->forms[number].arity;
  if (moments == NULL)
    return exact_sum_separate(&copy->total.sum);
  copy->moments = memory_alloc(moments_size(width));
  if (copy->moments != NULL &&
      moments_separate(memcpy(copy->moments, moments, moments_size(width)), width))
    return true;
  free_tally(group, number, copy);
  return false;
}

static bool save_tallies(Group *group, EntryId key) {
  Problem *problem = &group->node.flow->problem;
  for (uint32_t i = 0; i < group->width; i++) {
    Saved saved = {key, *tally_of(group, key, i), value_nil()};
    if (!find_result(group, key, i, &saved.result))
      return false;
    if (buffer_reserve(&group->saved, sizeof saved) == NULL ||
        !separate_tally(group, i, &saved.tally))
      return problem_no_memory(problem);
    buffer_append(&group->saved, &saved, sizeof saved);
  }
  return true;
}

static EntryId add_key(Group *group, Item *item, int64_t delta) {
  Bag *keys = &group->node.bags[KEYS];
  uint32_t changes = bag_log_length(keys);
  EntryId key = bag_add(keys, 0, item, delta, &group->node.flow->problem);
  if (key != NO_ENTRY && ((uint64_t)key + 1) * group->width > UINT32_MAX)
    return problem_no_memory(&group->node.flow->problem);
  return key != NO_ENTRY && (bag_log_length(keys) == changes || save_tallies(group, key))
             ? key
             : NO_ENTRY;
}

typedef struct Search {
  RankSearch base;
  const Bag *ranked;
  Value value;
} Search;

static int compare_with_entry(const RankSearch *base, EntryId id) {
  const Search *search = (const Search *)base;
  return value_compare(search->value, bag_item(search->ranked, id).value);
}

static bool add_ranked(Node *node, Tally *tally, uint32_t number, Item *value, int64_t delta) {
  Bag *ranked = &node->bags[RANKED];
  size_t known = ranked->count;
  EntryId id = bag_add(ranked, number, value, delta, &node->flow->problem);
  Search search = {{compare_with_entry, ranking_hint(value->value, false)}, ranked, value->value};
  if (ranked->count > known)
    ranking_insert(ranks_of(ranked), &tally->root, id, &search.base);
  else
    ranking_reweigh(ranks_of(ranked), id);
  return id != NO_ENTRY;
}

static bool add_distinct(Node *node, Tally *tally, uint32_t number, Item *value, int64_t delta) {
  EntryId id = bag_add(&node->bags[DISTINCT], number, value, delta, &node->flow->problem);
  int64_t count = bag_count(&node->bags[DISTINCT], id);
  tally->count += (count > 0) - (count - delta > 0);
  return id != NO_ENTRY;
}

static bool add_moments(Tally *tally, uint32_t width, const Value *numbers, int64_t delta) {
  if (tally->moments == NULL)
    tally->moments = memory_zeroed(1, moments_size(width));
  return tally->moments != NULL && moments_add(tally->moments, width, numbers, delta);
}

/* `listed` has what the selectors gave, and room before that for the sort key. */
static bool make_listed(Group *group, AggregateForm form, Value *listed) {
  Buffer *key = &group->sort_key;
  buffer_clear(key);
  for (uint32_t i = 1; i < form.arity; i++)
    sort_key_append(key, listed[LISTED_VALUE + i], (form.descending >> (i - 1) & 1) != 0);
  listed[LISTED_SORT_KEY] = value_text(buffer_text(key));
  return !key->failed;
}

/* `cells` are what the selectors gave, and there is room for one before them. */
static bool add_cells(Group *group, EntryId key, uint32_t number, Value *cells, int64_t delta) {
  Node *node = &group->node;
  Problem *problem = &node->flow->problem;
  Tally *tally = tally_of(group, key, number);
  AggregateForm form = group->forms[number];
  SummaryKind summary = summary_of(group, number);
  uint32_t own = key * group->width + number;
  Value value = cells[0];
  if (summary == SUMMARY_TOTAL)
    return total_add(&tally->total, value, delta, problem);
  if (summary == SUMMARY_DISTINCT)
    return add_distinct(node, tally, own, &(Item){.value = value}, delta);
  assert(summary != SUMMARY_MOMENTS || form.arity > 0);
  if (summary == SUMMARY_MOMENTS && value_is_missing(cells[form.arity - 1]))
    return true;
  if (!aggregate_check(form.kind, value, problem))
    return false;
  if (summary == SUMMARY_MOMENTS)
    return aggregate_check(form.kind, cells[form.arity - 1], problem) &&
           (add_moments(tally, form.arity, cells, delta) || problem_no_memory(problem));
  if (form.kind == AGGREGATE_LIST) {
    if (!make_listed(group, form, cells - LISTED_VALUE))
      return problem_no_memory(problem);
    value = value_array(cells - LISTED_VALUE, form.arity + LISTED_VALUE, false);
  }
  tally->count += delta;
  return summary == SUMMARY_COUNT || add_ranked(node, tally, own, &(Item){.value = value}, delta);
}

static bool add_item(Group *group, EntryId key, uint32_t number, Value item, int64_t delta) {
  AggregateForm form = group->forms[number];
  uint32_t first = group->first_selectors[number];
  Value room[LISTED_VALUE + MOST_SELECTORS], *cells = room + LISTED_VALUE;
  cells[0] = value_boolean(true);
  for (uint32_t i = 0; i < form.arity; i++) {
    Value selector = group->selectors.as.items[first + i];
    if (!select_value(&group->node, selector, item, &cells[i]))
      return false;
    if (summary_of(group, number) == SUMMARY_EXTREME || (form.kind == AGGREGATE_LIST && i > 0))
      sighting_add(&group->sightings[first + i], selector, item, delta);
  }
  if (!aggregate_counts(form.kind, cells[0]) || add_cells(group, key, number, cells, delta))
    return true;
  return form.arity == 1 && selector_is_field(group->selectors.as.items[first]) &&
         shape_blame_column(group->selectors.as.items[first], &group->node.flow->problem);
}

static bool receive_in_group(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)input;
  Group *group = (Group *)node;
  Item key_item;
  EntryId key = select_key(node, group->keys, item->value, &key_item)
                    ? add_key(group, &key_item, delta)
                    : NO_ENTRY;
  for (uint32_t i = 0; key != NO_ENTRY && i < group->width; i++) {
    if (!add_item(group, key, i, item->value, delta))
      return false;
  }
  return key != NO_ENTRY;
}

static void add_to_passage(Passage *passage, Item item, int64_t delta) {
  passage->items[passage->count] = item;
  passage->deltas[passage->count++] = delta;
}

/* Adds up to two changes. */
static bool update_group(Group *group, uint32_t place, Passage *passage) {
  Node *node = &group->node;
  Change change = bag_logged(&node->bags[KEYS], place);
  static const Saved none;
  const Saved *saved =
      group->width == 0 ? &none : BUFFER_ITEMS(&group->saved, Saved) + (size_t)place * group->width;
  bool was_there = change.before > 0, is_there = bag_count(&node->bags[KEYS], change.entry) > 0;
  Item old = {0}, new = {0};
  if ((was_there && !make_row(group, change.entry, saved, &old)) ||
      (is_there && !make_row(group, change.entry, NULL, &new)))
    return false;
  if (value_is_like(old.value, new.value, LIKENESS_IDENTICAL))
    return true;
  if (was_there)
    add_to_passage(passage, old, -1);
  if (is_there)
    add_to_passage(passage, new, 1);
  return true;
}

static bool list_group(Group *group, uint32_t place, Passage *passage) {
  Item row;
  if (bag_count(&group->node.bags[KEYS], place + 1) == 0)
    return true;
  if (!make_row(group, place + 1, NULL, &row))
    return false;
  add_to_passage(passage, row, 1);
  return true;
}

static bool emit_groups(Group *group, uint32_t end, bool (*add)(Group *, uint32_t, Passage *)) {
  Item items[LONGEST_PASSAGE];
  int64_t deltas[LONGEST_PASSAGE];
  for (uint32_t place = 0; place < end;) {
    Passage passage = {items, deltas, 0};
    arena_reset(&group->rows);
    for (; place < end && passage.count + 2 <= LONGEST_PASSAGE; place++) {
      if (!add(group, place, &passage))
        return false;
    }
    if (!node_pass_many(&group->node, passage))
      return false;
  }
  return true;
}

static bool flush_group(Node *node) {
  Group *group = (Group *)node;
  Item no_key = {.value = value_array(NULL, 0, false)};
  /* Without keys there is one group even of no rows. */
  if (!node->has_run && group->keys.length == 0 && add_key(group, &no_key, 1) == NO_ENTRY)
    return false;
  for (uint32_t i = 0; i < group->selectors.length; i++) {
    if (!untyped_check(group->sightings[i].now, group->selectors.as.items[i], &node->flow->problem))
      return false;
  }
  return emit_groups(group, bag_log_length(&node->bags[KEYS]), update_group);
}

static bool replay_group(Node *node) {
  return emit_groups((Group *)node, bag_last_id(&node->bags[KEYS]), list_group);
}

static bool trace_group(Node *node, Trace *trace) {
  Group *group = (Group *)node;
  const Bag *keys = &node->bags[KEYS];
  if (!trace_keys(trace, node, FACT_GROUP, 0, group->keys))
    return false;
  for (EntryId key = 1; key <= bag_last_id(keys); key++) {
    Item row;
    if (bag_count(keys, key) == 0)
      continue;
    if (!make_row(group, key, NULL, &row))
      return false;
    FactId members = trace_key(trace, node, FACT_GROUP, 0, bag_item(keys, key));
    if (group->keys.length == 0)
      trace_derive(trace, members, NO_FACT, NO_FACT);
    trace_derive(trace, trace_row(trace, node, row), members, NO_FACT);
    arena_reset(&group->rows);
    arena_reset(&group->lists);
  }
  return true;
}

/* The end of a transaction */

static void free_tallies(const Group *group, EntryId key) {
  for (uint32_t i = 0; i < group->width; i++)
    free_tally(group, i, tally_of(group, key, i));
}

static void tidy_tallies(Group *group, bool is_kept) {
  for (size_t i = 0; i < BUFFER_COUNT(&group->saved, Saved); i++) {
    Saved *saved = &BUFFER_ITEMS(&group->saved, Saved)[i];
    Tally *tally = tally_of(group, saved->key, i % group->width);
    free_tally(group, i % group->width, is_kept ? &saved->tally : tally);
    if (!is_kept)
      *tally = (Tally){saved->tally.total, saved->tally.moments, saved->tally.count, tally->root};
  }
  buffer_recycle(&group->saved);
}

static void tidy_group(Node *node, bool is_kept) {
  Group *group = (Group *)node;
  const Bag *ranked = &node->bags[RANKED];
  tidy_tallies(group, is_kept);
  for (uint32_t place = 0; !is_kept && place < bag_log_length(ranked); place++)
    ranking_reweigh(ranks_of(ranked), bag_logged(ranked, place).entry);
  for (uint32_t place = 0; place < bag_log_length(ranked); place++) {
    EntryId id = bag_doomed(ranked, place);
    uint32_t own = id == NO_ENTRY ? 0 : bag_entry(ranked, id)->group;
    if (id != NO_ENTRY)
      ranking_remove(ranks_of(ranked),
                     &tally_of(group, own / group->width, own % group->width)->root, id);
  }
  for (uint32_t place = 0; place < bag_log_length(&node->bags[KEYS]); place++) {
    if (bag_doomed(&node->bags[KEYS], place) != NO_ENTRY)
      free_tallies(group, bag_doomed(&node->bags[KEYS], place));
  }
  for (uint32_t i = 0; i < group->selectors.length; i++)
    sighting_settle(&group->sightings[i], is_kept);
  arena_free(&group->lists);
}

static void release_group(Node *node) {
  for (EntryId key = 1; key <= bag_last_id(&node->bags[KEYS]); key++) {
    if (bag_entry(&node->bags[KEYS], key)->row != NO_ROW)
      free_tallies((Group *)node, key);
  }
  buffer_free(&((Group *)node)->saved);
  buffer_free(&((Group *)node)->sort_key);
  arena_free(&((Group *)node)->lists);
  arena_free(&((Group *)node)->rows);
}

const NodeClass group_node = {.name = "group",
                              .size = sizeof(Group),
                              .open = open_group,
                              .receive = receive_in_group,
                              .flush = flush_group,
                              .replay = replay_group,
                              .trace = trace_group,
                              .tidy = tidy_group,
                              .release = release_group};
