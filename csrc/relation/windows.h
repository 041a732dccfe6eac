/* The columns of `over` but its ranks, for as many groups as are in memory together. */
#ifndef WEIR_RELATION_WINDOWS_H
#define WEIR_RELATION_WINDOWS_H

#include "relation/answers.h"
#include "relation/frames.h"

/* Zero it, set the first four, and open it. */
typedef struct Windows {
  Window *list;
  uint32_t count;
  KeyTable groups;
  /* Which rows a group has, if some column is WINDOW_WHOLE. */
  ExternalSort members; /* once the answers have spilled: the ordinals, by group */
  Buffer row_groups;    /* until then: the group, by ordinal */
  /* for each column, of which it uses one at most */
  Frames *frames;
  Aggregate *wholes;
  /* concluding */
  bool has_answered_leads;
  uint32_t concluded; /* groups; the results are those of the last */
  size_t answered;    /* of `row_groups` */
  Buffer shared;      /* for those: the answers of each concluded group's WINDOW_WHOLE columns */
  Value *results;
  Arena arena;
} Windows;

/* False without memory. */
bool windows_open(Windows *windows, Arena *arena);

/* Lanes with their groups. */
typedef struct WindowLanes {
  const Key *keys;
  Members members;
  const Value *ordinals;  /* by lane */
  Column *const *results; /* one for each window */
} WindowLanes;

/*
 * Sets the results of the columns that look back, as frames_add does. Returns how many lanes it
 * added; if that is not all, the next is to blame for the problem.
 */
uint32_t windows_add(Windows *windows, WindowLanes lanes, Arena *arena, Problem *problem);

/* After that, for lanes that wait: sets those answers that they have brought. */
bool windows_answer(Windows *windows, WindowLanes lanes, Answers *answers, Problem *problem);

/* After the groups' last rows: sets some of the other answers, and is called until it is done. */
bool windows_conclude(Windows *windows, Answers *answers, bool *is_done, Problem *problem);

/* For when the answers have just spilled. */
bool windows_spill_members(Windows *windows, Problem *problem);

size_t windows_size_of_members(const Windows *windows);

/* The other bytes that they hold, and those of them that are in frames or can be shed. */
size_t windows_size(const Windows *windows);
size_t windows_size_of_frames(const Windows *windows);
size_t windows_sheddable(const Windows *windows);

bool windows_shed(Windows *windows, const Spillway *way, Problem *problem);

/* Lets go of the groups, and leaves the windows fit for others. */
void windows_empty(Windows *windows);

#endif
