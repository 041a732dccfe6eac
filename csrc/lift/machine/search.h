/* The `data` of the operations that search with a pattern. */
#ifndef WEIR_LIFT_MACHINE_SEARCH_H
#define WEIR_LIFT_MACHINE_SEARCH_H

#include "pattern/pattern.h"

/* How a pattern's text is to be read. */
typedef enum Syntax {
  SYNTAX_MATCH,
  SYNTAX_FIND,   /* as plain text, if nothing in it is special */
  SYNTAX_PLAIN,  /* always as plain text */
  SYNTAX_GMATCH, /* with no anchor */
} Syntax;

typedef struct Searcher {
  Syntax syntax;
  const Pattern *pattern;         /* NULL if each lane has its own */
  const Replacement *replacement; /* likewise */
  bool gives_pack;                /* of all the results; otherwise just the first, or nil */
} Searcher;

/* As pattern_compile. */
const Pattern *syntax_compile(Syntax syntax, Text source, Arena *arena);

#endif
