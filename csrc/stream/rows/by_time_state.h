/*
 * What the parts of the group_by_time stage share. The Grouping's table of keys gives the owners
 * of the windows, and its aggregates have a group for each window.
 *
 *   by_time.c       Puts lanes in their windows, and gives the rows of those that close.
 *   by_time_save.c  Saves the open windows: for a checkpoint, and to forget the closed ones.
 */
#ifndef WEIR_STREAM_ROWS_BY_TIME_STATE_H
#define WEIR_STREAM_ROWS_BY_TIME_STATE_H

#include "relation/timeline.h"
#include "stream/rows/group_state.h"

/* An item that is to be added to a window: one that has waited, or else a lane of the input. */
typedef struct Addition {
  const Waiting *waiting;
  uint32_t window;
  Lane lane;
} Addition;

typedef struct ByTime {
  GroupBy group_by;
  Timeline timeline;
  Value time_field;   /* its selector, for messages */
  uint32_t key_count; /* but for the last, which is the time */
  bool follows_clock;
  bool has_had_item;     /* since it last pulled */
  double last_watermark; /* as the last item left it */
  Arena waiting;         /* each has its keys and then, for folds, its item */
  size_t tidy_size;      /* when it last had no closed windows */
  /* what the batch in hand has left to do */
  Batch input;
  Buffer numbers;
  Buffer additions;
  size_t added;
  Buffer closed; /* the numbers of windows */
  size_t given;
  Arena arena; /* of the batch that is being added, or given */
} ByTime;

/* Gives each measure an aggregate with no groups. */
void by_time_clear_measures(ByTime *by_time);

/* Room for an item that is to wait. NULL without memory. */
Waiting *by_time_new_waiting(ByTime *by_time);

/* Makes its cells its own. False without memory. */
bool by_time_keep_waiting(ByTime *by_time, Waiting *waiting);

/* Both are stored formats; see lua/weir/checkpoint/file.lua. */
void by_time_save(Stage *stage, lua_State *L, Saver *saver);
void by_time_restore(Stage *stage, lua_State *L, Loader *loader);

/* Forgets the closed windows, once that is worth it. Then it fails if the rest are too large. */
bool by_time_tidy(ByTime *by_time, lua_State *L, Problem *problem);

#endif
