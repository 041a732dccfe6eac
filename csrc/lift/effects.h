/*
 * What any function, lifted or not, does with its item and gives back. It follows the item, and the
 * tables that the function makes, through the basic blocks and into the helpers that get the item.
 */
#ifndef WEIR_LIFT_EFFECTS_H
#define WEIR_LIFT_EFFECTS_H

#include "lift/host.h"

enum { MOST_KEYS = 64, OBSTACLE_SIZE = 200 };

/* Text and integers. */
typedef struct Keys {
  Value keys[MOST_KEYS];
  uint32_t count;
} Keys;

bool keys_have(const Keys *keys, Value key);

typedef struct Effects {
  /* Empty if all that it does with its item is to read and write these fields, and to return it. */
  char obstacle[OBSTACLE_SIZE];
  Keys reads, writes;
  /* Its first result, apart from constants */
  bool returns_item;
  bool returns_record; /* a new table that nothing else refers to, with no keys but `record` */
  bool returns_kept;   /* a new table of any other kind */
  bool returns_other;
  Keys record;
} Effects;

/* The keys stand on the arena. It asks the host only about the helpers that get the item and, where
 * that helps, about the other calls. */
void effects_find(Effects *effects, Host *host, const Object *function, Arena *arena);

#endif
