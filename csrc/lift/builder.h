/* A program in the making. After a refusal, or once memory has run out, nothing is added. */
#ifndef WEIR_LIFT_BUILDER_H
#define WEIR_LIFT_BUILDER_H

#include "lift/host.h"
#include "lift/program.h"

enum { MOST_OPS = 1024, REASON_SIZE = 200 };

/* The tables that a column may hold. */
typedef enum Holding {
  HOLDS_SCALARS,
  HOLDS_FIELD, /* tables within the item's field `root` */
  HOLDS_ITEM,
  HOLDS_ANY, /* tables that may be shared, so that a copy cannot stand for them */
} Holding;

typedef struct Provenance {
  Holding holding;
  Value root;
} Provenance;

typedef struct Builder {
  Host *host;
  Arena *arena; /* of the program */
  uint32_t count;
  Op ops[MOST_OPS];
  Provenance provenances[MOST_OPS];
  Slot nil, marker;
  int64_t line; /* that is being translated */
  bool is_refused;
  char reason[REASON_SIZE];
} Builder;

void builder_open(Builder *builder, Host *host, Arena *arena);

/* Only the first reason counts. It is worded to follow "line 3: ". */
void builder_refuse(Builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Memory of the program's, or NULL after a refusal. */
void *builder_alloc(Builder *builder, size_t size);

/* Copies the inputs. After a refusal it returns the constant nil. */
Slot builder_add(Builder *builder, Op op);

#define BUILD(builder, code_, where_, ...)                                                         \
  builder_add((builder), (Op){.code = (code_),                                                     \
                              .where = (where_),                                                   \
                              .count = sizeof(Slot[]){__VA_ARGS__} / sizeof(Slot),                 \
                              .inputs = (Slot[]){__VA_ARGS__}})

/* The value must last as long as the program. */
Slot builder_constant(Builder *builder, Value value);

/* NULL unless the slot is a constant. */
const Value *builder_known(const Builder *builder, Slot slot);

/* Of two selections with no lane in common; either may be SLOT_NONE. */
Slot builder_union(Builder *builder, Slot a, Slot b);

/* Completes a program whose outputs are set, leaving out what cannot exit and is not used. */
void builder_finish(Builder *builder, Program *program);

#endif
