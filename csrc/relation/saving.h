/*
 * The states of aggregates and frames, as a checkpoint holds them. What these write is a stored
 * format; see lua/weir/checkpoint/file.lua. Each load is for one that has no groups yet, and has
 * the form of the one that was saved.
 */
#ifndef WEIR_RELATION_SAVING_H
#define WEIR_RELATION_SAVING_H

#include "batch/stored.h"
#include "relation/grouping.h"
#include "relation/windows.h"

/* The groups to save, in the order of their numbers when they are loaded. */
typedef struct Roster {
  uint32_t count;
  const uint32_t *groups;  /* or NULL for the first so many */
  const uint32_t *numbers; /* then also the reverse: for each group, or KEY_TABLE_ABSENT */
} Roster;

/* Saves one tuple. Loading it gives its id. */
void key_table_save(const KeyTable *table, uint32_t id, Saver *saver);
uint32_t key_table_load(KeyTable *table, Loader *loader);

/* All of a Grouping but its keys. It has shed no values. */
void measures_save(const Grouping *grouping, Roster roster, Saver *saver);
void measures_load(Grouping *grouping, uint32_t groups, Loader *loader);

void grouping_save(const Grouping *grouping, Saver *saver);
void grouping_load(Grouping *grouping, Loader *loader);

/* For columns that all look only back. */
void windows_save(const Windows *windows, Saver *saver);
void windows_load(Windows *windows, Loader *loader);

#endif
