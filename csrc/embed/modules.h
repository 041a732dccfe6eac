/* The source text of weir's Lua modules, which pack_modules.lua turns into C. */
#ifndef WEIR_EMBED_MODULES_H
#define WEIR_EMBED_MODULES_H

#include <stddef.h>

typedef struct Module {
  const char *name; /* NULL after the last */
  const char *chunk_name;
  const char *source;
  size_t length;
} Module;

extern const Module embedded_modules[];

#endif
