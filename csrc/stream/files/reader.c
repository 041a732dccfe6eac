/*
 * A reader decodes all that it has before it asks for more bytes, so what has arrived is delivered
 * at once, and it holds one block and the row that crosses into it. In a large file, workers
 * decode the next blocks ahead, and the reader itself only the rows that they leave.
 */
#include "stream/files/reader.h"

#include <lauxlib.h>

#include "parallel/read_ahead.h"
#include "stream/files/bookmark.h"

enum { SLOT_FILES = SLOT_OWN, SLOT_READ, SLOT_PIECE, SLOT_AHEAD, SLOT_PLACE };

typedef struct Reader {
  Stage stage;
  InputOptions options;
  bool is_fed;
  bool listed;          /* SLOT_FILES is set */
  lua_Integer opened;   /* inputs so far */
  int64_t bytes_before; /* in those that are closed */
  /* the input in hand */
  Track track;
  Bookmark bookmark;
  bool has_place;   /* in SLOT_PLACE */
  bool has_batch;   /* the last thing that it decoded was one */
  Arena arena;      /* of the last batch */
  ReadAhead *ahead; /* in SLOT_AHEAD, once a file was large enough */
} Reader;

static void open_reader(Stage *stage, lua_State *L, int node) {
  Reader *reader = (Reader *)stage;
  reader->is_fed = !node_flag(L, node, "list_files");
  reader->options = track_options(L, node);
}

static void report_progress(const Reader *reader, lua_State *L) {
  stage_set_count(&reader->stage, L, "bytes_read",
                  reader->bytes_before + reader->track.input.bytes_read);
}

/* From one input to the next */

static Move open_input(Reader *reader, lua_State *L, const char *path) {
  Problem problem;
  reader->opened++;
  return track_open(&reader->track, &reader->stage, L, path, reader->options, &problem)
             ? MOVE_AGAIN
             : stage_fail_with(&reader->stage, L, &problem);
}

static Move keep_files(Stage *stage, lua_State *L) {
  Reader *reader = (Reader *)stage;
  int64_t total = 0;
  for (lua_Integer i = (lua_Integer)lua_rawlen(L, -1); i > 0 && total >= 0; i--) {
    lua_rawgeti(L, -1, i);
    int64_t size = node_integer(L, lua_gettop(L), "size");
    total = size < 0 || size > INT64_MAX - total ? -1 : total + size;
    lua_pop(L, 1);
  }
  if (total >= 0)
    stage_set_count(&reader->stage, L, "bytes_total", total);
  stage_keep(stage, L, SLOT_FILES);
  reader->listed = true;
  return MOVE_AGAIN;
}

/* Pushes the next file, or nil. */
static int push_next_file(const Reader *reader, lua_State *L) {
  stage_push(&reader->stage, L, SLOT_FILES);
  return lua_rawgeti(L, -1, reader->opened + 1);
}

static Move open_file(Reader *reader, lua_State *L) {
  push_next_file(reader, L);
  int file = lua_gettop(L);
  const char *name = node_text(L, file, "name").bytes;
  reader->options.has_limit = node_flag(L, file, "limit");
  reader->options.limit = node_integer(L, file, "limit");
  reader->options.codec = node_pointer(L, file, "codec");
  reader->track.file = strcmp(name, "-") == 0 ? "stdin" : name;
  Move move = open_input(reader, L, node_flag(L, file, "open") ? NULL : name);
  if (move != MOVE_AGAIN)
    return move;
  reader->track.is_opening = node_flag(L, file, "for_header");
  reader->has_place = lua_getfield(L, file, "place") == LUA_TTABLE;
  if (reader->has_place && !bookmark_open(&reader->bookmark, &reader->track, L, lua_gettop(L)))
    return stage_fail_no_memory(&reader->stage, L);
  stage_keep(&reader->stage, L, SLOT_PLACE);
  return MOVE_AGAIN;
}

static Move keep_read(Stage *stage, lua_State *L) {
  stage_keep(stage, L, SLOT_READ);
  return open_file((Reader *)stage, L);
}

static Move open_next_input(Reader *reader, lua_State *L) {
  Stage *stage = &reader->stage;
  if (reader->is_fed)
    return reader->opened == 0 ? open_input(reader, L, NULL) : MOVE_PULL;
  if (!reader->listed) {
    stage_push_field(stage, L, "list_files");
    stage_push(stage, L, SLOT_NODE);
    return stage_call(stage, 1, 1, keep_files, stage_fail);
  }
  if (push_next_file(reader, L) == LUA_TNIL)
    return stage_end(stage, L);
  if (lua_getfield(L, -1, "open") == LUA_TNIL)
    return open_file(reader, L);
  stage_push(stage, L, SLOT_NODE);
  return stage_call(stage, 1, 1, keep_read, stage_fail);
}

static int push_place(const Reader *reader, lua_State *L) {
  stage_push(&reader->stage, L, SLOT_PLACE);
  return lua_gettop(L);
}

static Move close_input(Reader *reader, lua_State *L) {
  if (reader->has_place) {
    int place = push_place(reader, L);
    bookmark_save(&reader->bookmark, NULL, 0, L, place);
    node_set_flag(L, place, "is_done", true);
    stage_mark(&reader->stage);
  }
  reader->has_place = reader->bookmark.is_seeking = false;
  reader->bytes_before += reader->track.input.bytes_read;
  input_close(&reader->track.input);
  if (reader->ahead != NULL)
    read_ahead_end_file(reader->ahead);
  return MOVE_AGAIN;
}

/* Getting bytes */

static Move take_piece(Stage *stage, lua_State *L) {
  Input *input = &((Reader *)stage)->track.input;
  if (lua_type(L, STAGE_ITEM) != LUA_TSTRING) {
    Problem problem;
    problem_set(&problem, PROBLEM_USAGE, "expected a stream of strings, but an item is a %s",
                luaL_typename(L, STAGE_ITEM));
    return stage_fail_with(stage, L, &problem);
  }
  input->fed.bytes = lua_tolstring(L, STAGE_ITEM, &input->fed.length);
  lua_pushvalue(L, STAGE_ITEM);
  stage_keep(stage, L, SLOT_PIECE);
  return MOVE_AGAIN;
}

/* After a failure the bytes that are left are only the start of a row, and no item. */
static Move finish_pieces(Stage *stage, lua_State *L) {
  (void)L;
  ((Reader *)stage)->track.input.fed_all = true;
  return stage->failed ? MOVE_PULL : MOVE_AGAIN;
}

static Move take_read(Stage *stage, lua_State *L) {
  Input *input = &((Reader *)stage)->track.input;
  input->fed.bytes = lua_tolstring(L, -1, &input->fed.length);
  input->fed_all = input->fed.bytes == NULL;
  stage_keep(stage, L, SLOT_PIECE);
  return MOVE_AGAIN;
}

static Move ask_for_bytes(Reader *reader, lua_State *L) {
  if (reader->is_fed)
    return MOVE_PULL;
  stage_push(&reader->stage, L, SLOT_READ);
  return stage_call(&reader->stage, 0, 1, take_read, stage_fail);
}

static Move wait_for_bytes(Reader *reader, lua_State *L) {
  stage_push_field(&reader->stage, L, "wait");
  lua_pushinteger(L, reader->track.input.descriptor);
  return stage_call(&reader->stage, 1, 0, stage_again, stage_fail);
}

static Move fill(Reader *reader, lua_State *L) {
  Problem problem;
  InputStatus status = track_fill(&reader->track, &problem);
  if (status == INPUT_HUNGRY)
    return ask_for_bytes(reader, L);
  if (status == INPUT_BLOCKED)
    return wait_for_bytes(reader, L);
  if (status == INPUT_FAILED)
    return stage_fail_with(&reader->stage, L, &problem);
  report_progress(reader, L);
  return MOVE_AGAIN;
}

/* Decoding and handing on */

static Move decode(Reader *reader, lua_State *L) {
  Track *track = &reader->track;
  Decoded decoded;
  Text used;
  DecodeStatus status = track_decode(track, &reader->arena, &decoded, &used);
  bookmark_advance(&reader->bookmark, used);
  reader->has_batch = status == DECODE_BATCH;
  if (track->is_opening && (status == DECODE_BATCH || status == DECODE_BAD_ROW))
    return close_input(reader, L); /* of a format that cannot stop before its rows */
  return track_hand_on(track, &reader->stage, L, status, &decoded);
}

/* Reading ahead */

static int end_workers(lua_State *L) {
  read_ahead_end_workers(lua_touserdata(L, 1));
  return 0;
}

/* Finalizers run newest first, so this one ends the workers before their kernels are freed. */
static ReadAhead *new_read_ahead(const Reader *reader, lua_State *L) {
  stage_push_field(&reader->stage, L, "threads");
  size_t threads = (size_t)lua_tointeger(L, -1);
  ReadAhead *ahead = lua_newuserdatauv(L, sizeof *ahead, 0);
  *ahead = (ReadAhead){.threads = threads, .piece_size = reader->options.block};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, end_workers);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  stage_keep(&reader->stage, L, SLOT_AHEAD);
  return ahead;
}

static bool is_reading_ahead(Reader *reader, lua_State *L) {
  const Input *input = &reader->track.input;
  if (!input_is_plain_file(input) || reader->track.decoder->class->clone == NULL)
    return false;
  /* The first block is read without threads: it has the header, and may be all that is wanted. */
  if (input->bytes_read == 0 || input_offset(input) >= input->size)
    return false;
  if (reader->ahead == NULL)
    reader->ahead = new_read_ahead(reader, L);
  return reader->ahead->is_reading ||
         read_ahead_start(reader->ahead, input->descriptor, input_offset(input), input->size);
}

static Move take_stretch(Reader *reader, lua_State *L) {
  Errands errands = {0};
  stage_ask_errands(&reader->stage, &errands);
  Stretch stretch = read_ahead_next(reader->ahead, input_text(&reader->track.input).length == 0,
                                    reader->track.decoder, &errands);
  if (stretch.bytes.length == 0)
    return fill(reader, L);
  if (stretch.span == NULL) {
    reader->track.starved = false;
    return input_add(&reader->track.input, stretch.bytes) ? MOVE_AGAIN
                                                          : stage_fail_no_memory(&reader->stage, L);
  }
  input_skip(&reader->track.input, stretch.bytes.length);
  report_progress(reader, L);
  Decoded decoded = {
      .lines = stretch.span->lines, .dropped = stretch.span->dropped, .batch = stretch.span->batch};
  bookmark_advance(&reader->bookmark, stretch.bytes);
  reader->has_batch = true;
  Move move = track_hand_on(&reader->track, &reader->stage, L, DECODE_BATCH, &decoded);
  reader->stage.prepared = stretch.span->prepared;
  return move;
}

/* Checkpoints */

/* Goes to where an earlier run left off, or as far as the end of a header. */
static Move seek(Reader *reader, lua_State *L) {
  Track *track = &reader->track;
  Problem problem = {0};
  if (!reader->has_place && track_tell(track, &reader->bookmark.notes))
    return close_input(reader, L);
  if (reader->has_place &&
      bookmark_seek(&reader->bookmark, track, L, push_place(reader, L), &problem))
    return MOVE_AGAIN;
  if (problem.code != PROBLEM_NONE)
    return stage_fail_with(&reader->stage, L, &problem);
  if (!track->starved && !track->input.at_start)
    return decode(reader, L);
  return track->ended ? close_input(reader, L) : fill(reader, L);
}

/* All that it has to save is in the places of its files. */
static void save_reader(Stage *stage, lua_State *L, Saver *saver) {
  (void)saver;
  Reader *reader = (Reader *)stage;
  if (!reader->has_place)
    return;
  int place = push_place(reader, L);
  node_set_flag(L, place, "is_done", false);
  bookmark_save(&reader->bookmark, reader->has_batch ? &stage->batch : NULL,
                stage_taken_since_mark(stage), L, place);
}

static Move pull_reader(Stage *stage, lua_State *L) {
  Reader *reader = (Reader *)stage;
  if (!reader->track.input.is_open)
    return open_next_input(reader, L);
  if (reader->has_place && bookmark_mark(&reader->bookmark, &reader->track))
    stage_mark(stage);
  if (reader->track.is_opening || reader->bookmark.is_seeking)
    return seek(reader, L);
  if (!reader->track.starved)
    return decode(reader, L);
  if (reader->track.ended)
    return close_input(reader, L);
  return is_reading_ahead(reader, L) ? take_stretch(reader, L) : fill(reader, L);
}

static void release_reader(Stage *stage) {
  Reader *reader = (Reader *)stage;
  if (reader->ahead != NULL)
    read_ahead_free(reader->ahead);
  track_free(&reader->track);
  bookmark_free(&reader->bookmark);
  arena_free(&reader->arena);
}

const StageClass reader_stage = {
    .name = "reader",
    .size = sizeof(Reader),
    .open = open_reader,
    .pull = pull_reader,
    .item = take_piece,
    .finish = finish_pieces,
    .save = save_reader,
    .release = release_reader,
};

void reader_register_format(lua_State *L, const ReaderFormat *format) {
  luaL_getsubtable(L, -1, "formats");
  lua_pushlightuserdata(L, (void *)format);
  lua_setfield(L, -2, format->name);
  lua_pop(L, 1);
}
