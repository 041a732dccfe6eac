/*
 * What lifting asks of Lua. The host remembers each answer as a guard, since a program holds only
 * while they all stay the same.
 */
#ifndef WEIR_LIFT_HOST_H
#define WEIR_LIFT_HOST_H

#include "batch/value.h"

typedef enum ObjectKind {
  OBJECT_TABLE,
  OBJECT_FUNCTION, /* written in Lua */
  OBJECT_BUILTIN,
  OBJECT_OTHER,
  OBJECT_CLOSURE, /* one that lifted code makes; the host never sees it */
} ObjectKind;

/* A Lua object that a function refers to. An opaque Value stands for it by its address. */
typedef struct Object {
  ObjectKind kind;
  int builtin;      /* its number in lift/compiler/library.h */
  const char *name; /* by which it was first reached, for messages */
  bool is_pure;     /* a builtin that neither calls nor changes what it is given */
} Object;

/* What Lua's own operators depend on. */
typedef enum Assumption {
  ASSUME_C_LOCALE,
  ASSUME_PLAIN_TOSTRING, /* no basic type has a say in it */
  /* This arithmetic on text is the string library's own. */
  ASSUME_TEXT_ADD,
  ASSUME_TEXT_SUBTRACT,
  ASSUME_TEXT_MULTIPLY,
  ASSUME_TEXT_MODULO,
  ASSUME_TEXT_POWER,
  ASSUME_TEXT_DIVIDE,
  ASSUME_TEXT_FLOOR_DIVIDE,
  ASSUME_TEXT_NEGATE,
  ASSUMPTION_COUNT,
} Assumption;

typedef struct Host Host;

/* Each is false, or NULL, if Lua code would have to run to answer, or memory ran out. */
struct Host {
  bool (*dump)(Host *host, const Object *function, Text *bytes);
  bool (*upvalue)(Host *host, const Object *function, uint32_t number, Value *value);
  bool (*field)(Host *host, const Object *table, Value key, Value *value);
  bool (*text_method)(Host *host, Value name, Value *value);
  const struct Table *(*copy)(Host *host, const Object *table); /* lasts as long as the program */
  bool (*assume)(Host *host, Assumption assumption);
  const char *(*upvalue_name)(Host *host, const Object *function, uint32_t number);
};

#endif
