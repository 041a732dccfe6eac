/* find, match, gsub and gmatch. The first two inputs are always the subject and the pattern. */
#include "lift/machine/search.h"

#include "base/hash.h"
#include "lift/machine/scalar_value.h"

const Pattern *syntax_compile(Syntax syntax, Text source, Arena *arena) {
  if (syntax == SYNTAX_PLAIN || (syntax == SYNTAX_FIND && !pattern_has_specials(source)))
    return pattern_compile_plain(source, arena);
  return pattern_compile(source, syntax != SYNTAX_GMATCH, arena);
}

static const Pattern *compile_for_lane(const Searcher *searcher, Text source, Scope *scope) {
  if (!scope_pay(scope, source.length) || scope_is_spent(scope))
    return NULL;
  if (scope->patterns == NULL) {
    scope->patterns = ARENA_NEW(scope->arena, RecentPattern, RECENT_PATTERNS);
    if (scope->patterns == NULL)
      return NULL;
    memset(scope->patterns, 0, RECENT_PATTERNS * sizeof *scope->patterns);
  }
  RecentPattern *recent = &scope->patterns[hash_text(source, scope->seed) % RECENT_PATTERNS];
  if (recent->use != searcher || !text_equal(recent->source, source))
    *recent =
        (RecentPattern){source, searcher, syntax_compile(searcher->syntax, source, scope->arena)};
  return recent->pattern;
}

/* NULL if the lane must exit. */
static inline const Pattern *pattern_of(const Value *in, Scope *scope) {
  const Searcher *searcher = scope->op->data;
  if (in[0].type != VALUE_TEXT || in[1].type != VALUE_TEXT)
    return NULL;
  return searcher->pattern != NULL ? searcher->pattern
                                   : compile_for_lane(searcher, value_as_text(in[1]), scope);
}

/* An offset, which may be past the end. */
static inline bool start_of(Value subject, Value position, size_t *from) {
  int64_t place = 0;
  bool is_valid = integer_or(position, 1, &place);
  place = is_valid ? place_in(subject, place) : 0;
  *from = place < 1 ? 0 : (size_t)place - 1;
  return is_valid;
}

/* One search gets only a part of the fuel, so that it does not take the other lanes with it. */
static inline int64_t borrow_fuel(Scope *scope) {
  int64_t fuel = scope->fuel < FUEL_FOR_A_RUN ? scope->fuel : FUEL_FOR_A_RUN;
  scope->fuel -= fuel;
  return fuel;
}

static inline Search search(const Pattern *pattern, Text subject, size_t from, size_t last_end,
                            Match *match, Scope *scope) {
  if (from > subject.length)
    return SEARCH_FAILED;
  int64_t fuel = borrow_fuel(scope);
  Search outcome = pattern_search(pattern, subject, from, last_end, match, &fuel);
  scope->fuel += fuel;
  return outcome;
}

static inline Value text_in(Text subject, Extent extent) {
  return value_text((Text){subject.bytes + extent.start, extent.end - extent.start});
}

static inline Value capture(const Pattern *pattern, Text subject, const Match *match,
                            uint32_t number) {
  return pattern_capture_is_position(pattern, number)
             ? value_integer((int64_t)match->captures[number].start + 1)
             : text_in(subject, match->captures[number]);
}

static Value pack_of(const Value *leading, uint32_t leading_count, const Pattern *pattern,
                     Text subject, const Match *match, Scope *scope) {
  uint32_t count = leading_count + (pattern == NULL ? 0 : pattern_capture_count(pattern));
  Value *results = scope_alloc(scope, count * sizeof *results);
  for (uint32_t i = 0; results != NULL && i < count; i++)
    results[i] =
        i < leading_count ? leading[i] : capture(pattern, subject, match, i - leading_count);
  return results == NULL ? lane_exit() : value_array(results, count, false);
}

/* The captures, or else the whole match. */
static inline Value give_captures(const Pattern *pattern, Text subject, const Match *match,
                                  Scope *scope) {
  bool has_captures = pattern_capture_count(pattern) > 0;
  Value whole = text_in(subject, match->whole);
  if (((const Searcher *)scope->op->data)->gives_pack)
    return pack_of(&whole, !has_captures, pattern, subject, match, scope);
  return has_captures ? capture(pattern, subject, match, 0) : whole;
}

static inline Value give_failure(Search outcome, uint32_t nils, const Scope *scope) {
  static const Value nil = {.type = VALUE_NIL};
  if (outcome == SEARCH_GAVE_UP)
    return lane_exit();
  return ((const Searcher *)scope->op->data)->gives_pack ? value_array(&nil, nils, false) : nil;
}

static inline Search search_once(const Value *in, const Pattern **pattern, Match *match,
                                 Scope *scope) {
  size_t from = 0;
  *pattern = pattern_of(in, scope);
  if (*pattern == NULL || !start_of(in[0], in[2], &from))
    return SEARCH_GAVE_UP;
  return search(*pattern, value_as_text(in[0]), from, PATTERN_NO_END, match, scope);
}

/* (subject, pattern, start) */
Value evaluate_find(const Value *in, Scope *scope) {
  const Pattern *pattern = NULL;
  Match match;
  Search outcome = search_once(in, &pattern, &match, scope);
  if (outcome != SEARCH_FOUND)
    return give_failure(outcome, 1, scope);
  Value ends[] = {value_integer((int64_t)match.whole.start + 1), value_integer(match.whole.end)};
  return ((const Searcher *)scope->op->data)->gives_pack
             ? pack_of(ends, 2, pattern, value_as_text(in[0]), &match, scope)
             : ends[0];
}

/* (subject, pattern, start) */
Value evaluate_match(const Value *in, Scope *scope) {
  const Pattern *pattern = NULL;
  Match match;
  Search outcome = search_once(in, &pattern, &match, scope);
  return outcome == SEARCH_FOUND ? give_captures(pattern, value_as_text(in[0]), &match, scope)
                                 : give_failure(outcome, 1, scope);
}

static const Replacement *replacement_of(Value source, const Pattern *pattern, Scope *scope) {
  const Searcher *searcher = scope->op->data;
  if (searcher->replacement != NULL)
    return searcher->replacement;
  source = value_to_text(source, scope);
  return source.type == VALUE_TEXT
             ? replacement_compile(value_as_text(source), pattern, scope->arena)
             : NULL;
}

static Value give_replaced(Text text, int64_t count, Scope *scope) {
  Value results[] = {value_text(text), value_integer(count)};
  return pack_of(results, 2, NULL, text, NULL, scope);
}

/* (subject, pattern, text or a number, the most matches) */
Value evaluate_replace(const Value *in, Scope *scope) {
  const Pattern *pattern = scope_is_spent(scope) ? NULL : pattern_of(in, scope);
  const Replacement *replacement = pattern == NULL ? NULL : replacement_of(in[2], pattern, scope);
  int64_t most = 0, count = 0;
  Text result;
  if (replacement == NULL || !integer_or(in[3], INT64_MAX, &most))
    return lane_exit();
  int64_t fuel = borrow_fuel(scope);
  bool is_done = pattern_replace(pattern, replacement, value_as_text(in[0]), most, scope->arena,
                                 &result, &count, &fuel);
  scope->fuel += fuel;
  if (!is_done || result.length > VALUE_MAX_LENGTH)
    return lane_exit();
  return ((const Searcher *)scope->op->data)->gives_pack ? give_replaced(result, count, scope)
                                                         : value_text(result);
}

/* The matches one by one: for gmatch, and for gsub with a table or a function. */
typedef struct Scan {
  const Pattern *pattern;
  Text subject;
  size_t from, last_end;
  int64_t count, most;
  /* for gsub */
  uint32_t start, copied; /* of the last match; how much of the subject the output stands for */
  char *output;
  size_t length, room;
} Scan;

/* (subject, pattern, start, the most matches) */
Value evaluate_begin_scan(const Value *in, Scope *scope) {
  const Pattern *pattern = pattern_of(in, scope);
  Scan *scan = pattern == NULL ? NULL : scope_alloc(scope, sizeof *scan);
  if (scan == NULL)
    return lane_exit();
  *scan = (Scan){pattern, value_as_text(in[0]), .last_end = PATTERN_NO_END};
  if (!start_of(in[0], in[2], &scan->from) || !integer_or(in[3], INT64_MAX, &scan->most))
    return lane_exit();
  if (pattern_is_anchored(pattern) && scan->most > 1)
    scan->most = 1;
  return value_opaque(scan);
}

/* (scan): the next match's captures, or no result. */
Value evaluate_scan(const Value *in, Scope *scope) {
  Scan *scan = (Scan *)in->as.address;
  Match match;
  Search outcome = scan->count < scan->most ? search(scan->pattern, scan->subject, scan->from,
                                                     scan->last_end, &match, scope)
                                            : SEARCH_FAILED;
  if (outcome != SEARCH_FOUND)
    return give_failure(outcome, 0, scope);
  scan->count++;
  scan->start = match.whole.start;
  scan->from = scan->last_end = match.whole.end;
  return give_captures(scan->pattern, scan->subject, &match, scope);
}

/* Adds the subject up to `end`, and then some text. */
static bool add_output(Scan *scan, size_t end, Text text, Scope *scope) {
  size_t kept = end - scan->copied, needed = scan->length + kept + text.length;
  if (scan->output == NULL || needed > scan->room) {
    scan->room = needed + needed / 2 + (scan->subject.length - end);
    char *output = scope_alloc(scope, scan->room);
    if (output == NULL)
      return false;
    scan->output = scan->output == NULL ? output : memcpy(output, scan->output, scan->length);
  }
  memcpy(scan->output + scan->length, scan->subject.bytes + scan->copied, kept);
  memcpy(scan->output + scan->length + kept, text.bytes, text.length);
  scan->length = needed;
  return true;
}

/* (scan, what takes the place of the last match): nil and false keep it. */
Value evaluate_splice(const Value *in, Scope *scope) {
  Scan *scan = (Scan *)in->as.address;
  if (!is_truthy(in[1]))
    return value_nil();
  Value text = value_to_text(in[1], scope);
  if (text.type != VALUE_TEXT || !add_output(scan, scan->start, value_as_text(text), scope))
    return lane_exit();
  scan->copied = (uint32_t)scan->last_end;
  return value_nil();
}

/* (scan): gsub's results, as a pack. */
Value evaluate_end_scan(const Value *in, Scope *scope) {
  Scan *scan = (Scan *)in->as.address;
  if (scan->output == NULL)
    return give_replaced(scan->subject, scan->count, scope);
  return add_output(scan, scan->subject.length, text_of(""), scope)
             ? give_replaced((Text){scan->output, scan->length}, scan->count, scope)
             : lane_exit();
}
