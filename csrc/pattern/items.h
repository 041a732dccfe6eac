/*
 * A compiled pattern is a list of items, each some literal bytes and then one operation. Patterns
 * have no alternatives, so a match passes every item once, and all its state is a *mark* for each:
 * where that item began. Captures are read off the marks, and backtracking moves one of them.
 */
#ifndef WEIR_PATTERN_ITEMS_H
#define WEIR_PATTERN_ITEMS_H

#include "pattern/byte_set.h"
#include "pattern/pattern.h"

enum { MOST_ITEMS = 256, NO_ITEM = MOST_ITEMS };

typedef enum Operation {
  ITEM_COUNTED,   /* `least` bytes of the set */
  ITEM_OPTIONAL,  /* `?` */
  ITEM_GREEDY,    /* `*`, or `+` if `least` is 1 */
  ITEM_LAZY,      /* `-` */
  ITEM_BALANCED,  /* `%b`; its set is all the other bytes */
  ITEM_FRONTIER,  /* `%f` */
  ITEM_REFERENCE, /* `%1` */
  ITEM_END,       /* `$`, as the last item */
  ITEM_ACCEPT,    /* the last item otherwise */
  /* Planning puts these in place of repetitions that have only one length worth trying. */
  ITEM_SKIP, /* an optional byte, taken if it is there */
  ITEM_RUN,  /* as many bytes of the set as there are, and `least` or more */
} Operation;

typedef struct Item {
  Operation operation;
  uint32_t least;
  Text literal;
  ByteSet set;
  char open, close; /* of ITEM_BALANCED */
  uint8_t capture;  /* of ITEM_REFERENCE */
  /* The rest is planned. */
  bool takes_any_byte;
  bool has_anchored_tail; /* the later items end in `$`, and are worth scanning backwards */
  uint16_t retry;         /* the last item before this one that has other lengths to try */
  ByteSet passed;         /* the bytes of the set at which the later items cannot start */
} Item;

/* A place in a match: so many bytes after an item's mark. */
typedef struct Edge {
  uint32_t item, offset;
} Edge;

typedef struct Capture {
  Edge start, end;
  bool is_position;
} Capture;

struct Pattern {
  Item *items;
  Capture *captures;
  uint32_t item_count, capture_count;
  bool is_anchored;
  /* The rest is planned. */
  size_t shortest; /* no match has fewer bytes */
  bool uses_simd;
  bool has_anchored_tail; /* as for an item, but of all the items */
  bool passes_bytes;      /* `passed` is not empty */
  bool fails_by_runs;     /* a failure holds for every start in the first item's run */
  bool is_one_run;        /* it is a set with `+` and nothing else, as most that split text are */
  ByteSet passed;         /* the bytes at which no match can start */
};

/* Works out, from what follows each item, which attempts cannot succeed. */
void pattern_plan(Pattern *pattern);

#endif
