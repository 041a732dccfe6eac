/*
 * The way through a document to the value at a dotted path, and on from there to the end. It takes
 * the punctuation byte by byte, and leaves keys and scalars to its caller, so it holds nothing of
 * what it passes over.
 */
#ifndef WEIR_FORMAT_JSON_WALK_H
#define WEIR_FORMAT_JSON_WALK_H

#include "base/problem.h"
#include "batch/value.h"

typedef enum WalkState {
  WALK_VALUE,
  WALK_FIRST_VALUE, /* or the end of an array */
  WALK_KEY,
  WALK_FIRST_KEY, /* or the end of an object */
  WALK_COLON,
  WALK_COMMA, /* or either end */
  WALK_END,
} WalkState;

/* An array or an object that is open. */
typedef struct WalkLevel {
  bool is_array;
  int64_t count; /* of its elements so far */
  Text rest;     /* of the path, from it on; its bytes are NULL if it is not on the path */
} WalkLevel;

typedef struct JsonWalk {
  Text path;
  WalkState state;
  Text rest;      /* as in a WalkLevel, for the next value */
  bool is_target; /* the next value is the one at the path */
  bool has_found; /* there has been one */
  Text nearest;   /* the shortest `rest` of any level so far, */
  char keys[200]; /* and the first keys there, for a message */
  size_t depth;
  WalkLevel levels[VALUE_MAX_DEPTH];
} JsonWalk;

typedef enum WalkStep {
  STEP_TAKEN,  /* the byte was punctuation or white space */
  STEP_TOKEN,  /* a key or a scalar starts at it */
  STEP_TARGET, /* the value at the path does */
  STEP_WRONG,  /* see json_walk_wanted */
  STEP_TOO_DEEP,
} WalkStep;

/* The path is not empty, and outlasts the walk. */
void json_walk_start(JsonWalk *walk, Text path);

/* It changes nothing but for STEP_TAKEN. */
WalkStep json_walk_take(JsonWalk *walk, char byte);

/* Goes past a token or the target. Only a key's value matters. */
void json_walk_pass(JsonWalk *walk, Value token);

/* What has to come next, for a message. */
const char *json_walk_wanted(const JsonWalk *walk);

/* For a document that had nothing at the path. */
void json_walk_refuse_path(const JsonWalk *walk, Problem *problem);

#endif
