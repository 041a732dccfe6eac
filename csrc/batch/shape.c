#include "batch/shape.h"

#include "base/hash.h"
#include "batch/compare.h"
#include "batch/rank.h"

/* A signature is a header, then each field's mark followed by the bytes of its key. */
typedef struct SignatureHeader {
  uint32_t declared;
  uint16_t kind;
  uint16_t complete;
} SignatureHeader;

typedef struct FieldMark {
  uint32_t length;
  uint16_t type;
  uint16_t untyped;
} FieldMark;

static Text key_bytes(const Value *key) {
  if (key->type == VALUE_TEXT)
    return value_as_text(*key);
  return (Text){(const char *)&key->as, key->type == VALUE_BOOLEAN ? sizeof(bool) : sizeof key->as};
}

/* Up to these widths a scan, which mostly compares lengths, beats a binary search. */
enum { NARROW_SHAPE = 16, NARROW_ROW = 64 };

/* In a wide row, `by_key` goes on with the declared fields, ranked in any case. */
static bool ranks_in_any_case(const Shape *shape) {
  return shape->kind == SHAPE_ROW && shape->declared > NARROW_ROW;
}

static size_t count_ranks(const Shape *shape) {
  return (size_t)shape->count + (ranks_in_any_case(shape) ? shape->declared : 0);
}

size_t shape_size(const Shape *draft) {
  size_t size = sizeof(Shape) + sizeof(SignatureHeader) + count_ranks(draft) * sizeof(uint32_t);
  for (uint32_t i = 0; i < draft->count; i++)
    size += sizeof(Field) + sizeof(FieldMark) + key_bytes(&draft->fields[i].key).length;
  return size;
}

static char *put(char *at, const void *bytes, size_t length) {
  if (length > 0)
    memcpy(at, bytes, length);
  return at + length;
}

/* Also points the text keys of `fields` into the signature, which saves a second copy of them. */
static Text write_signature(char *start, const Shape *draft, Field *fields) {
  SignatureHeader header = {draft->declared, (uint16_t)draft->kind, draft->complete};
  char *at = put(start, &header, sizeof header);
  for (uint32_t i = 0; i < draft->count; i++) {
    fields[i] = draft->fields[i];
    Text key = key_bytes(&draft->fields[i].key);
    FieldMark mark = {(uint32_t)key.length, fields[i].key.type, fields[i].untyped};
    at = put(at, &mark, sizeof mark);
    if (fields[i].key.type == VALUE_TEXT)
      fields[i].key.as.bytes = at;
    at = put(at, key.bytes, key.length);
  }
  return (Text){start, (size_t)(at - start)};
}

/* The fields of a plain table are in order already. */
static void rank_first(uint32_t *ranks, uint32_t count, const Shape *shape, bool in_any_case) {
  for (uint32_t i = 0; i < count; i++)
    ranks[i] = i;
  if (shape->declared > 0)
    rank_fields(ranks, count, shape->fields, in_any_case);
}

/* Shapes share a seed, and no state is global: it is an address, which the system randomises. */
static uint64_t hash_signature(Text signature) {
  static const char anchor = 0;
  return hash_text(signature, hash_word((uintptr_t)&anchor, 0));
}

const Shape *shape_place(void *memory, const Shape *draft) {
  Shape *shape = memory;
  Field *fields = (Field *)(shape + 1);
  uint32_t *ranks = (uint32_t *)(fields + draft->count);
  *shape = *draft;
  shape->fields = fields;
  shape->by_key = ranks;
  shape->signature = write_signature((char *)(ranks + count_ranks(draft)), draft, fields);
  shape->hash = hash_signature(shape->signature);
  if (draft->by_key != NULL && text_equal(draft->signature, shape->signature)) {
    memcpy(ranks, draft->by_key, count_ranks(draft) * sizeof *ranks);
    return shape;
  }
  rank_first(ranks, shape->count, shape, false);
  if (ranks_in_any_case(shape))
    rank_first(ranks + shape->count, shape->declared, shape, true);
  return shape;
}

const Shape *shape_new(Arena *arena, const Shape *draft) {
  void *memory = arena_alloc(arena, shape_size(draft));
  return memory == NULL ? NULL : shape_place(memory, draft);
}

const Shape *shape_of_names(Arena *arena, Value names) {
  Field *fields = ARENA_NEW(arena, Field, names.length);
  for (uint32_t i = 0; fields != NULL && i < names.length; i++)
    fields[i] = (Field){.key = names.as.items[i]};
  Shape draft = {SHAPE_ROW, true, names.length, names.length, .fields = fields};
  return fields == NULL ? NULL : shape_new(arena, &draft);
}

int shape_find_exact(const Shape *shape, Value key) {
  if (key.type == VALUE_TEXT && shape->count <= NARROW_SHAPE) {
    for (uint32_t i = 0; i < shape->count; i++) {
      Value name = shape->fields[i].key;
      if (name.type == VALUE_TEXT && text_equal(value_as_text(name), value_as_text(key)))
        return (int)i;
    }
    return -1;
  }
  for (uint32_t low = 0, high = shape->count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    int order = value_compare(shape->fields[shape->by_key[middle]].key, key);
    if (order == 0)
      return (int)shape->by_key[middle];
    if (order < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return -1;
}

static int search_in_any_case(const Shape *shape, Value name) {
  const uint32_t *ranks = shape->by_key + shape->count;
  uint32_t low = 0, high = shape->declared;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (compare_in_any_case(shape->fields[ranks[middle]].key, name) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  uint32_t matches = 0;
  while (matches < 2 && low + matches < shape->declared &&
         compare_in_any_case(shape->fields[ranks[low + matches]].key, name) == 0)
    matches++;
  return matches == 1 ? (int)ranks[low] : -1;
}

/* A name that matches two columns matches neither. */
static int find_in_any_case(const Shape *shape, Text name) {
  if (ranks_in_any_case(shape))
    return search_in_any_case(shape, value_text(name));
  int found = -1;
  for (uint32_t i = 0; i < shape->declared; i++) {
    Value key = shape->fields[i].key;
    if (key.type == VALUE_TEXT && text_equal_in_any_case(value_as_text(key), name)) {
      if (found >= 0)
        return -1;
      found = (int)i;
    }
  }
  return found;
}

int shape_find(const Shape *shape, Value key) {
  int field = shape_find_exact(shape, key);
  if (field < 0 && shape->kind == SHAPE_ROW && key.type == VALUE_TEXT)
    return find_in_any_case(shape, value_as_text(key));
  return field;
}

const Shape *shape_extend(Arena *arena, const Shape *shape, const Value *keys, size_t count) {
  Field *fields = ARENA_NEW(arena, Field, shape->count + count);
  if (fields == NULL)
    return NULL;
  Shape draft = *shape;
  memcpy(fields, shape->fields, shape->count * sizeof *fields);
  for (size_t i = 0; i < count; i++) {
    if (shape_find(shape, keys[i]) < 0)
      fields[draft.count++] = (Field){.key = value_as_key(keys[i])};
  }
  if (draft.count == shape->count)
    return shape;
  sort_by_leading_value(fields + draft.declared, draft.count - draft.declared, sizeof *fields);
  draft.fields = fields;
  return shape_new(arena, &draft);
}

/* Adds as many to the message as it has room for. Returns false. */
static bool list_columns(const Shape *shape, Problem *problem) {
  const char *joint = " ";
  for (uint32_t i = 0; i < shape->count; i++) {
    if (shape->fields[i].key.type != VALUE_TEXT)
      continue;
    Excerpt name = text_excerpt(value_as_text(shape->fields[i].key));
    if (strlen(problem->message) + strlen(name.string) + sizeof ", , ..." > sizeof problem->message)
      return problem_set(problem, problem->code, "%s, ...", problem->message);
    problem_set(problem, problem->code, "%s%s%s", problem->message, joint, name.string);
    joint = ", ";
  }
  return false;
}

bool shape_has_only_positions(const Shape *shape) {
  return shape->kind == SHAPE_ARRAY && shape->count > 0 &&
         value_equal(shape->fields[shape->count - 1].key, value_integer(shape->count));
}

bool shape_check_count(const Shape *shape, uint32_t names, Problem *problem) {
  return shape->count == names ||
         problem_set(problem, PROBLEM_DATA, "%u fields expected, %u found", names, shape->count);
}

bool shape_refuse_column(const Shape *shape, Value column, const char *where, Problem *problem) {
  if (column.type != VALUE_TEXT)
    return problem_set(problem, PROBLEM_USAGE, "unknown column %lld%s",
                       (long long)column.as.integer, where);
  Text name = value_as_text(column), nearest = {0};
  size_t least = SIZE_MAX;
  for (uint32_t i = 0; i < shape->count; i++) {
    Value key = shape->fields[i].key;
    size_t edits = key.type == VALUE_TEXT ? text_distance(name, value_as_text(key)) : SIZE_MAX;
    nearest = edits < least ? value_as_text(key) : nearest;
    least = edits < least ? edits : least;
  }
  if (least == SIZE_MAX)
    return problem_set(problem, PROBLEM_USAGE, "unknown column %s%s; the columns have numbers",
                       text_excerpt(name).string, where);
  if (text_is_near(name, nearest))
    return problem_set(problem, PROBLEM_USAGE, "unknown column %s%s; did you mean %s?",
                       text_excerpt(name).string, where, text_excerpt(nearest).string);
  problem_set(problem, PROBLEM_USAGE, "unknown column %s%s; the columns are",
              text_excerpt(name).string, where);
  return list_columns(shape, problem);
}
