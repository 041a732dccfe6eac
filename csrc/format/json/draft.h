/*
 * A draft is a JSON value that has been checked, and has all the memory that it needs, but whose
 * numbers and escaped strings are still text. Finishing it cannot fail, so that can wait until
 * some stage reads the value.
 */
#ifndef WEIR_FORMAT_JSON_DRAFT_H
#define WEIR_FORMAT_JSON_DRAFT_H

#include "batch/batch.h"

/* The types that a Value can have only in a draft. */
typedef enum DraftType {
  DRAFT_INTEGER = VALUE_OPAQUE + 1,
  DRAFT_FLOAT,
  DRAFT_ESCAPED, /* its bytes are a copy, which finishing overwrites */
} DraftType;

static inline Value json_draft(DraftType type, Text text) {
  return (Value){.as.bytes = text.bytes, .length = (uint32_t)text.length, .type = type};
}

typedef enum EscapeStatus { ESCAPE_OK, ESCAPE_MALFORMED, ESCAPE_HALF_A_PAIR } EscapeStatus;

/* Reads the escape whose backslash is at `*at`, and moves past it if it is one. */
EscapeStatus json_read_escape(const char **at, uint32_t *point);

/* Converts in place, so a draft can be finished only once. */
Value json_finish(Value draft);

/* Drafts on their way to a batch. */
typedef struct Drafts {
  Value *items;
  uint32_t *lines;
  uint32_t count;
  const Shape *shape; /* of all the items so far, or NULL */
} Drafts;

/* False without memory. */
bool drafts_open(Drafts *drafts, Arena *arena);

/*
 * Adds an item, unless it had better start the next batch. Rows with the same keys make a batch of
 * columns, which a long run of them is worth; where keys change often, a batch holds whole items.
 */
static inline bool drafts_add(Drafts *drafts, Value draft, int64_t line) {
  enum { LONG_RUN = 64 };
  const Shape *shape = draft.type == VALUE_RECORD ? draft.as.record->shape : NULL;
  if (shape != drafts->shape) {
    if (drafts->shape != NULL && drafts->count >= LONG_RUN)
      return false;
    drafts->shape = drafts->count == 0 ? shape : NULL;
  }
  drafts->items[drafts->count] = draft;
  drafts->lines[drafts->count++] = (uint32_t)line;
  return true;
}

/* A batch whose columns are finished when they are first read. False without memory. */
bool drafts_to_batch(const Drafts *drafts, Arena *arena, Batch *batch);

#endif
