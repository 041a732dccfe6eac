#include "stream/run/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/quiet_write.h"
#include "stream/run/resumption.h"

enum { WORD = 8, HEAD = 2 * WORD, MOST_UNWRITTEN = 1 << 18 };

typedef enum EntryKind { ENTRY_STATE, ENTRY_KEYS, ENTRY_ITEMS, ENTRY_ROWS } EntryKind;

bool journal_open(Journal *journal, const char *path, int64_t size, Problem *problem) {
  journal->descriptor = -1;
  journal->path = memory_copy_string(path);
  if (journal->path == NULL)
    return problem_no_memory(problem);
  journal->size = journal->marked = journal->to_replay = size;
  journal->descriptor = open(journal->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  return journal->descriptor >= 0 || problem_from_errno(problem, "open", journal->path);
}

void journal_close(Journal *journal) {
  if (journal->path != NULL && journal->descriptor >= 0)
    (void)close(journal->descriptor);
  memory_free(journal->path);
  buffer_free(&journal->unwritten);
  buffer_free(&journal->entry);
  arena_free(&journal->arena);
}

/* Writing */

/* After a failure, what is left is still to be written. */
static bool write_out(Journal *journal, Problem *problem) {
  Buffer *unwritten = &journal->unwritten;
  while (unwritten->length > 0) {
    ssize_t count = quiet_write(journal->descriptor, unwritten->bytes, unwritten->length);
    if (count < 0 && errno != EINTR)
      return problem_from_errno(problem, "write", journal->path);
    unwritten->length -= count > 0 ? (size_t)count : 0;
    memmove(unwritten->bytes, unwritten->bytes + (count > 0 ? count : 0), unwritten->length);
  }
  if (unwritten->capacity > 4 * (size_t)MOST_UNWRITTEN)
    buffer_free(unwritten);
  return true;
}

static bool add_entry(Journal *journal, Saver *entry, Problem *problem) {
  if (!saver_succeeded(entry))
    return resumption_refuse(entry, problem);
  Text bytes = buffer_text(entry->bytes);
  Saver head = {.bytes = &journal->unwritten};
  if (buffer_reserve(&journal->unwritten, HEAD + bytes.length + 1) == NULL)
    return problem_no_memory(problem);
  save_fixed(&head, bytes.length, WORD);
  save_fixed(&head, hash_text(bytes, 0), WORD);
  buffer_append(&journal->unwritten, bytes.bytes, bytes.length);
  journal->size += (int64_t)(HEAD + bytes.length);
  return journal->unwritten.length < MOST_UNWRITTEN || write_out(journal, problem);
}

bool journal_add_state(Journal *journal, Stage *stage, lua_State *L, Problem *problem) {
  int top = lua_gettop(L);
  Stowage *stowage = run_stowage(stage->run, L);
  Saver *saver = stowage_begin_saving(stowage, L, STAGE_SLOTS);
  save_number(saver, ENTRY_STATE);
  stage->class->save(stage, L, saver);
  lua_settop(L, top);
  bool is_added = add_entry(journal, saver, problem);
  stowage_trim(stowage);
  return is_added;
}

static void save_cells(Saver *saver, const Value *cells, Selection lanes) {
  for (uint32_t i = 0; i < lanes.count; i++)
    save_value(saver, cells[lanes.lanes[i]]);
}

static void save_origin(Saver *saver, const Batch *batch) {
  const Selection lanes = batch->selection;
  save_value(saver,
             batch->origin.file != NULL ? value_text(text_of(batch->origin.file)) : value_nil());
  int64_t line = 0;
  for (uint32_t i = 0; batch->origin.file != NULL && i < lanes.count; i++) {
    save_integer(saver, batch_line(batch, lanes.lanes[i]) - line);
    line = batch_line(batch, lanes.lanes[i]);
  }
}

static void save_items(Saver *saver, lua_State *L, const Batch *batch) {
  if (batch->shape != NULL)
    save_shape(saver, batch->shape);
  for (uint32_t i = 0; i < batch_width(batch); i++)
    save_cells(saver, column_cells(batch->columns[i]), batch->selection);
  save_number(saver, batch->original != 0);
  if (batch->original != 0) {
    lua_rawgeti(L, STAGE_SLOTS, batch->original);
    save_lua(saver, -1);
  }
}

bool journal_add_batch(Journal *journal, const Stage *stage, lua_State *L, const Batch *batch,
                       Problem *problem) {
  int top = lua_gettop(L);
  Saver *saver = stowage_begin_saving(run_stowage(stage->run, L), L, STAGE_SLOTS);
  EntryKind kind = stage->reads_only_keys ? ENTRY_KEYS
                   : batch->shape == NULL ? ENTRY_ITEMS
                                          : ENTRY_ROWS;
  save_number(saver, kind);
  save_number(saver, batch->selection.count);
  save_origin(saver, batch);
  save_number(saver, batch->key_count);
  for (uint32_t i = 0; i < batch->key_count; i++) {
    save_number(saver, batch->keys[i].untyped);
    save_cells(saver, batch->keys[i].cells, batch->selection);
  }
  if (kind != ENTRY_KEYS)
    save_items(saver, L, batch);
  lua_settop(L, top);
  return add_entry(journal, saver, problem);
}

bool journal_save(Journal *journal, lua_State *L, int record, Problem *problem) {
  if (journal->path == NULL)
    return true;
  if (!write_out(journal, problem))
    return false;
  node_set_integer(L, record, "journal_size", journal->marked);
  node_set_integer(L, record, "journaling", journal->journaling);
  return true;
}

/* Replaying */

static bool read_next(Journal *journal, uint64_t length, Problem *problem) {
  Buffer *entry = &journal->entry;
  buffer_clear(entry);
  if (length > (uint64_t)(journal->to_replay - journal->replayed))
    return problem_set(problem, PROBLEM_DATA, CHECKPOINT_DAMAGE);
  if (buffer_reserve(entry, length) == NULL)
    return problem_no_memory(problem);
  while (entry->length < length) {
    ssize_t count = pread(journal->descriptor, entry->bytes + entry->length, length - entry->length,
                          journal->replayed);
    if (count <= 0)
      return count < 0 ? problem_from_errno(problem, "read", journal->path)
                       : problem_set(problem, PROBLEM_DATA, CHECKPOINT_DAMAGE);
    entry->length += (size_t)count;
    journal->replayed += count;
  }
  return true;
}

static bool read_entry(Journal *journal, Problem *problem) {
  if (!read_next(journal, HEAD, problem))
    return false;
  Loader head = {.rest = buffer_text(&journal->entry)};
  uint64_t length = load_fixed(&head, WORD), hash = load_fixed(&head, WORD);
  return read_next(journal, length, problem) &&
         (hash_text(buffer_text(&journal->entry), 0) == hash ||
          problem_set(problem, PROBLEM_DATA, CHECKPOINT_DAMAGE));
}

static void load_cells(Loader *loader, Value *cells, uint32_t count) {
  for (uint32_t lane = 0; lane < count; lane++)
    cells[lane] = load_value(loader);
}

static Origin load_origin(Loader *loader, uint32_t count) {
  Value file = load_value(loader);
  if (file.type != VALUE_TEXT)
    return (Origin){0};
  char *name = arena_alloc(loader->arena, file.length + 1);
  uint32_t *lines = ARENA_NEW(loader->arena, uint32_t, count);
  if (!load_expect_memory(loader, name != NULL && lines != NULL))
    return (Origin){0};
  memcpy(name, file.as.bytes, file.length);
  name[file.length] = '\0';
  Origin origin = {name, load_integer(loader), lines};
  lines[0] = 0;
  for (uint32_t lane = 1; lane < count; lane++)
    lines[lane] = lines[lane - 1] + (uint32_t)load_integer(loader);
  return origin;
}

static void load_keys(Loader *loader, Batch *keyed, uint32_t count) {
  uint32_t key_count = load_count(loader);
  Column **columns = batch_new_keys(keyed, loader->arena, key_count, count);
  for (uint32_t i = 0; load_expect_memory(loader, columns != NULL) && i < key_count; i++) {
    ((Key *)keyed->keys)[i].untyped = load_number(loader) != 0;
    load_cells(loader, columns[i]->cells, count);
  }
}

static void load_items(Loader *loader, EntryKind kind, Batch *batch, uint32_t count) {
  const Shape *shape = kind == ENTRY_ROWS ? load_shape(loader) : NULL;
  if (!load_expect_memory(loader, batch_new(batch, loader->arena, shape, count)))
    return;
  for (uint32_t lane = 0; kind == ENTRY_KEYS && lane < count; lane++)
    batch->columns[0]->cells[lane] = value_null();
  for (uint32_t i = 0; kind != ENTRY_KEYS && i < batch_width(batch); i++)
    load_cells(loader, batch->columns[i]->cells, count);
  batch->original = kind != ENTRY_KEYS && load_number(loader) != 0;
  if (batch->original != 0)
    load_lua(loader);
}

static void load_batch(Loader *loader, uint64_t kind, Batch *batch) {
  uint64_t count = load_number(loader);
  Batch keyed = {0};
  if (!load_expect(loader, kind <= ENTRY_ROWS && count > 0 && count <= BATCH_LANES))
    return;
  Origin origin = load_origin(loader, (uint32_t)count);
  load_keys(loader, &keyed, (uint32_t)count);
  load_items(loader, (EntryKind)kind, batch, (uint32_t)count);
  batch->origin = origin;
  batch->keys = keyed.keys;
  batch->key_count = keyed.key_count;
}

bool journal_replay(Journal *journal, Stage *stage, lua_State *L, Batch *batch, Problem *problem) {
  *batch = (Batch){0};
  arena_reset(&journal->arena);
  if (!read_entry(journal, problem))
    return false;
  Loader *loader = stowage_begin_loading(run_stowage(stage->run, L), L,
                                         buffer_text(&journal->entry), &stage->holder);
  loader->arena = &journal->arena;
  uint64_t kind = load_number(loader);
  if (kind == ENTRY_STATE) {
    bool is_restored = resumption_restore(stage, L, loader, problem);
    buffer_free(&journal->entry);
    arena_free(&journal->arena);
    return is_restored;
  }
  load_batch(loader, kind, batch);
  return loader_succeeded(loader, CHECKPOINT_DAMAGE, problem);
}
