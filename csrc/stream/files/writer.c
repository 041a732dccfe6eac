/*
 * Handlers append bytes to a target's `pending`, tell the set, and go on with `advance`, which
 * sends whatever is due before it asks for more.
 */
#include "stream/files/writer.h"

#include <lauxlib.h>

#include "io/output_set.h"
#include "stream/run/resumption.h"

enum {
  SLOT_TARGETS = SLOT_OWN, /* each as light userdata, under every name that it goes by */
  SLOT_SAVED,              /* the targets of an earlier run, as save_writer has them */
};

typedef struct Writer {
  Stage stage;
  bool is_keyed;
  bool sends;        /* its one target has no file, only pending bytes */
  bool gives;        /* it does, as its own items */
  bool is_early;     /* the encoder is to be made again before the first item */
  bool finished;     /* the input has ended, and what closes each file is pending */
  size_t unrestored; /* the bytes at the end of SLOT_SAVED */
  OutputSet set;
} Writer;

static void open_writer(Stage *stage, lua_State *L, int node) {
  Writer *writer = (Writer *)stage;
  writer->is_keyed = node_flag(L, node, "keyed");
  writer->gives = node_flag(L, node, "gives");
  writer->sends = writer->gives || node_flag(L, node, "send");
  writer->is_early = !writer->is_keyed && node_flag(L, node, "learns_columns");
  stage->journaling = node_flag(L, node, "starts_anew") ? JOURNAL_ALL : JOURNAL_NONE;
  lua_newtable(L);
  stage_keep(stage, L, SLOT_TARGETS);
}

/* Targets */

/* The target for the name at the top, which is popped; or NULL. */
static Target *find_target(const Writer *writer, lua_State *L) {
  stage_push(&writer->stage, L, SLOT_TARGETS);
  lua_insert(L, -2);
  lua_rawget(L, -2);
  Target *target = lua_touserdata(L, -1);
  lua_pop(L, 2);
  return target;
}

static void name_target(const Writer *writer, lua_State *L, const char *name, Target *target) {
  stage_push(&writer->stage, L, SLOT_TARGETS);
  lua_pushlightuserdata(L, target);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

static OutputOptions read_output_options(lua_State *L, int settings) {
  return (OutputOptions){.mode = node_flag(L, settings, "append")      ? OUTPUT_APPEND
                                 : node_flag(L, settings, "overwrite") ? OUTPUT_OVERWRITE
                                                                       : OUTPUT_REPLACE,
                         .sync = node_flag(L, settings, "sync"),
                         .owes_line_end = node_flag(L, settings, "owes_line_end"),
                         .codec = node_pointer(L, settings, "codec"),
                         .contents = node_text(L, settings, "contents"),
                         .is_lines = node_flag(L, settings, "is_lines"),
                         .kept_draft = node_text(L, settings, "draft").bytes};
}

/* Two names of one file share a target, or the second would replace what the first wrote. */
static void file_target(Writer *writer, lua_State *L, const char *name) {
  Target *target = writer->set.targets;
  lua_pushstring(L, target->output.path);
  Target *known = find_target(writer, L);
  if (known != NULL)
    output_set_remove(&writer->set);
  else
    name_target(writer, L, target->output.path, target);
  name_target(writer, L, name, known != NULL ? known : target);
}

/* The settings are at the top. */
static bool add_target(Writer *writer, lua_State *L, const char *name, Problem *problem) {
  int settings = lua_gettop(L);
  Target *target = output_set_add(&writer->set);
  if (target == NULL)
    return problem_no_memory(problem);
  lua_getfield(L, settings, "format");
  const WriterFormat *format = lua_touserdata(L, -1);
  target->encoder = format->new_encoder(L, settings);
  if (target->encoder == NULL)
    return problem_no_memory(problem);
  if (writer->sends)
    return true;
  if (!output_set_open(&writer->set, name, read_output_options(L, settings), problem))
    return false;
  file_target(writer, L, name);
  return true;
}

/* Asks for the settings of the path at the top. */
static Move prepare_target(Stage *stage, lua_State *L, Handler then) {
  stage_push_field(stage, L, "prepare");
  lua_insert(L, -2);
  return stage_call(stage, 1, 1, then, stage_fail);
}

/* Sending */

static Move end_with_count(Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_NODE);
  node_set_integer(L, lua_gettop(L), "written", stage->counts.input);
  lua_pushinteger(L, stage->counts.input);
  return MOVE_END;
}

static Move advance_sending(Writer *writer, lua_State *L) {
  Buffer *pending = &writer->set.targets->output.pending;
  if (pending->length == 0 && !writer->finished)
    return MOVE_PULL;
  if (pending->length == 0)
    return (writer->gives ? stage_end : end_with_count)(&writer->stage, L);
  lua_pushlstring(L, pending->bytes, pending->length);
  buffer_clear(pending);
  if (writer->gives)
    return stage_give_combined(&writer->stage, L);
  stage_push_field(&writer->stage, L, "send");
  lua_insert(L, -2);
  return stage_call(&writer->stage, 1, 0, stage_again, stage_fail);
}

static Move advance_files(Writer *writer, lua_State *L) {
  Stage *stage = &writer->stage;
  OutputSet *set = &writer->set;
  if (!writer->finished && !set->flush_is_due)
    return MOVE_PULL;
  Problem problem;
  OutputStatus status =
      writer->finished ? output_set_end(set, &problem) : output_set_flush(set, &problem);
  if (status == OUTPUT_BLOCKED) {
    stage_push_field(stage, L, "wait");
    lua_pushinteger(L, set->blocked_on);
    return stage_call(stage, 1, 0, stage_again, stage_fail);
  }
  if (status == OUTPUT_BUSY)
    return MOVE_AGAIN;
  if (status == OUTPUT_FAILED || (writer->finished && !output_set_commit(set, &problem)))
    return stage_fail_with(stage, L, &problem);
  return writer->finished ? end_with_count(stage, L) : MOVE_PULL;
}

static Move advance(Writer *writer, lua_State *L) {
  return writer->sends ? advance_sending(writer, L) : advance_files(writer, L);
}

static Move open_only_target(Stage *stage, lua_State *L) {
  Problem problem;
  stage_push_field(stage, L, "path");
  lua_insert(L, -2);
  if (!add_target((Writer *)stage, L, lua_tostring(L, -2), &problem))
    return stage_fail_with(stage, L, &problem);
  return MOVE_PULL;
}

/* Checkpoints. Each target is its name, and then what its encoder saves. */

static bool can_save_writer(const Stage *stage) {
  return stage_is_at_mark(stage) && ((const Writer *)stage)->unrestored == 0;
}

static void save_writer(Stage *stage, lua_State *L, Saver *saver) {
  (void)L;
  OutputSet *set = &((Writer *)stage)->set;
  Problem problem;
  if (!output_set_settle(set, &problem))
    saver->problem = problem;
  for (const Target *target = set->targets; target != NULL && stage->counts.input > 0;
       target = target->next) {
    save_value(saver, value_text(text_of(target->output.name)));
    encoder_save(target->encoder, saver);
  }
}

/* To open a file takes a call of Lua, so that waits for the first pull. */
static void restore_writer(Stage *stage, lua_State *L, Loader *loader) {
  ((Writer *)stage)->unrestored = loader->rest.length;
  lua_pushlstring(L, loader->rest.bytes, loader->rest.length);
  stage_keep(stage, L, SLOT_SAVED);
  loader->rest.length = 0;
}

/* Pushes the name of the next target, and returns a loader for what follows it. */
static Loader *next_saved(Writer *writer, lua_State *L) {
  Text saved;
  stage_push(&writer->stage, L, SLOT_SAVED);
  saved.bytes = lua_tolstring(L, -1, &saved.length);
  Loader *loader =
      stowage_begin_loading(run_stowage(writer->stage.run, L), L,
                            text_after(saved, saved.length - writer->unrestored), NULL);
  load_lua(loader);
  if (!writer->is_keyed) { /* the one file may go by another name now */
    lua_pop(L, 1);
    stage_push_field(&writer->stage, L, "path");
  }
  return loader;
}

static Move reopen_target(Stage *stage, lua_State *L) {
  Writer *writer = (Writer *)stage;
  int settings = lua_gettop(L);
  Loader *loader = next_saved(writer, L);
  Problem problem;
  lua_pushvalue(L, settings);
  if (!add_target(writer, L, lua_tostring(L, -2), &problem))
    return stage_fail_with(stage, L, &problem);
  encoder_restore(writer->set.targets->encoder, loader);
  writer->is_early = false;
  writer->unrestored = loader->rest.length;
  loader->rest.length = 0;
  return loader_succeeded(loader, CHECKPOINT_DAMAGE, &problem)
             ? MOVE_AGAIN
             : stage_fail_with(stage, L, &problem);
}

/* The one file is opened before anything is read, so a wrong path costs no work. */
static Move pull_writer(Stage *stage, lua_State *L) {
  Writer *writer = (Writer *)stage;
  if (writer->unrestored > 0) {
    next_saved(writer, L);
    return prepare_target(stage, L, reopen_target);
  }
  if (writer->is_keyed || writer->set.targets != NULL)
    return advance(writer, L);
  stage_push_field(stage, L, "path");
  return prepare_target(stage, L, open_only_target);
}

static Move finish_targets(Stage *stage, lua_State *L) {
  Writer *writer = (Writer *)stage;
  writer->finished = true;
  return output_set_finish(&writer->set) ? MOVE_AGAIN : stage_fail_no_memory(stage, L);
}

/* The settings are at the top. */
static Move renew_encoder(Stage *stage, lua_State *L) {
  Target *target = ((Writer *)stage)->set.targets;
  lua_getfield(L, -1, "format");
  const WriterFormat *format = lua_touserdata(L, -1);
  Encoder *encoder = format->new_encoder(L, lua_gettop(L) - 1);
  if (encoder == NULL)
    return stage_fail_no_memory(stage, L);
  target->encoder->class->free(target->encoder);
  target->encoder = encoder;
  ((Writer *)stage)->is_early = false;
  return stage->input == NULL ? finish_targets(stage, L) : MOVE_PULL;
}

static Move finish_writer(Stage *stage, lua_State *L) {
  if (stage->failed)
    return MOVE_PULL;
  if (stage->counts.input > 0 || stage_push_field(stage, L, "prepare_late") == LUA_TNIL)
    return finish_targets(stage, L);
  lua_pushboolean(L, true);
  return stage_call(stage, 1, 1, renew_encoder, stage_fail);
}

/* Encoding */

static uint32_t encode(Writer *writer, Target *target, const Batch *batch, Problem *problem) {
  Encoder *encoder = target->encoder;
  uint32_t count = encoder->class->encode(encoder, batch, &target->output.pending, problem);
  if (!writer->sends)
    output_set_note(&writer->set, target);
  return count;
}

static Move open_keyed_target(Stage *stage, lua_State *L) {
  Problem problem;
  if (!add_target((Writer *)stage, L, lua_tostring(L, stage_key(0)), &problem))
    return stage_fail_with(stage, L, &problem);
  return MOVE_PULL;
}

/* The target of the first selected lane, if it is open, and how many lanes in a row go there. */
static Target *find_front_target(const Writer *writer, lua_State *L, const Batch *batch,
                                 uint32_t *count) {
  *count = batch->selection.count;
  if (!writer->is_keyed)
    return writer->set.targets;
  const Value *paths = batch->keys[0].cells;
  Value first = paths[batch->selection.lanes[0]];
  if (first.type != VALUE_TEXT)
    return NULL;
  for (*count = 1; *count < batch->selection.count; ++*count) {
    Value path = paths[batch->selection.lanes[*count]];
    if (path.type != VALUE_TEXT || !text_equal(value_as_text(path), value_as_text(first)))
      break;
  }
  lua_pushlstring(L, first.as.bytes, first.length);
  return find_target(writer, L);
}

static void name_errands(const Stage *stage, Errands *errands) {
  const Writer *writer = (const Writer *)stage;
  if (!writer->is_keyed && !writer->is_early && writer->set.targets != NULL)
    errands->encoder = writer->set.targets->encoder;
}

static Move write_encoded(Writer *writer, lua_State *L, Text encoded) {
  Target *target = writer->set.targets;
  if (!buffer_append(&target->output.pending, encoded.bytes, encoded.length))
    return stage_fail_no_memory(&writer->stage, L);
  if (!writer->sends)
    output_set_note(&writer->set, target);
  return advance(writer, L);
}

/* The first lane has no file yet, and comes again once it has. */
static Move open_front_target(Stage *stage, lua_State *L, const Batch *batch) {
  stage_unpack(stage, L, batch, batch->selection.lanes[0]);
  stage_put_back(stage, batch->selection);
  lua_pushvalue(L, stage_key(0));
  return prepare_target(stage, L, open_keyed_target);
}

/* What comes before a lane that has no file, or cannot be encoded, is sent first. */
static Move write_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Writer *writer = (Writer *)stage;
  if (writer->is_early) {
    stage_put_back(stage, batch->selection);
    stage_push_field(stage, L, "prepare_late");
    return stage_call(stage, 0, 1, renew_encoder, stage_fail);
  }
  const Prepared *prepared = stage_prepared(stage, NULL);
  if (prepared != NULL && prepared->encoded.bytes != NULL)
    return write_encoded(writer, L, prepared->encoded);
  Batch rest = *batch;
  Problem problem;
  Target *target = NULL;
  for (uint32_t written = 1; written > 0 && rest.selection.count > 0;) {
    Batch front = rest;
    target = find_front_target(writer, L, &rest, &front.selection.count);
    written = target == NULL ? 0 : encode(writer, target, &front, &problem);
    selection_take(&rest.selection, written);
  }
  if (rest.selection.count < batch->selection.count) {
    stage_put_back(stage, rest.selection);
    return advance(writer, L);
  }
  if (target == NULL)
    return open_front_target(stage, L, batch);
  stage_unpack_first(stage, L, batch);
  return (writer->gives ? stage_reject_with : stage_fail_with)(stage, L, &problem);
}

/* A key that is no path is for `prepare` to refuse. */
static CellForm form_of(const Stage *stage, int key) {
  (void)stage;
  return key == THE_ITEM ? CELL_DATA : CELL_ITSELF;
}

/* Nobody sees a draft, and the bytes of any other file are due at once. */
static bool accepts_lane(const Stage *stage, const Batch *batch, Lane lane) {
  const Writer *writer = (const Writer *)stage;
  const Target *target = writer->set.targets;
  if (writer->is_keyed || writer->sends || target == NULL || output_is_live(&target->output))
    return false;
  const Encoder *encoder = target->encoder;
  return encoder->class->accepts != NULL && encoder->class->accepts(encoder, batch, lane);
}

static void release_writer(Stage *stage) {
  Writer *writer = (Writer *)stage;
  output_set_free(&writer->set);
}

const StageClass writer_stage = {
    .name = "writer",
    .size = sizeof(Writer),
    .open = open_writer,
    .pull = pull_writer,
    .form = form_of,
    .batch = write_batch,
    .may_defer = accepts_lane,
    .finish = finish_writer,
    .name_errands = name_errands,
    .save = save_writer,
    .restore = restore_writer,
    .can_save = can_save_writer,
    .release = release_writer,
};

void writer_register_format(lua_State *L, const WriterFormat *format) {
  luaL_getsubtable(L, -1, "encoders");
  lua_pushlightuserdata(L, (void *)format);
  lua_setfield(L, -2, format->name);
  lua_pop(L, 1);
}
