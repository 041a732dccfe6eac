/*
 * A reader decodes all that it has before it asks for more bytes, so what has arrived is delivered
 * at once, and it holds one block and the row that crosses into it. In a large file, workers
 * decode the next blocks ahead, and the reader itself only the rows that they leave.
 */
#include "stream/files/reader.h"

#include <lauxlib.h>

#include "format/source_column.h"
#include "io/input.h"
#include "parallel/read_ahead.h"
#include "value/push.h"

enum { SLOT_FILES = SLOT_OWN, SLOT_READ, SLOT_PIECE, SLOT_AHEAD };

typedef struct Reader {
  Stage stage;
  InputOptions options;
  bool is_fed;
  bool listed;          /* SLOT_FILES is set */
  lua_Integer opened;   /* inputs so far */
  int64_t bytes_before; /* in those that are closed */
  /* the input in hand */
  Input input;
  const char *file; /* for errors; NULL if it is fed */
  int64_t line;     /* on which its text starts */
  bool ended;       /* no bytes follow its text */
  bool starved;     /* the decoder can do no more with its text */
  Decoder *decoder;
  Arena arena;      /* of the last batch */
  ReadAhead *ahead; /* in SLOT_AHEAD, once a file was large enough */
} Reader;

static void open_reader(Stage *stage, lua_State *L, int node) {
  Reader *reader = (Reader *)stage;
  reader->is_fed = !node_flag(L, node, "list_files");
  reader->options.is_text = node_flag(L, node, "is_text");
  reader->options.refuses_binary = node_flag(L, node, "refuses_binary");
  lua_Integer block = node_integer(L, node, "block_size");
  reader->options.block = block > 0 && block < WINDOW_BLOCK ? (size_t)block : WINDOW_BLOCK;
  lua_getfield(L, node, "encoding");
  reader->options.encoding = lua_tostring(L, -1);
}

static void set_node_count(const Reader *reader, lua_State *L, const char *name, int64_t count) {
  stage_push(&reader->stage, L, SLOT_NODE);
  lua_pushinteger(L, count);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

static void report_progress(const Reader *reader, lua_State *L) {
  set_node_count(reader, L, "bytes_read", reader->bytes_before + reader->input.bytes_read);
}

static Move fail_in_file(Reader *reader, lua_State *L, Problem *problem) {
  problem->file = reader->file;
  return stage_fail_with(&reader->stage, L, problem);
}

/* From one input to the next */

static bool prepare_decoder(Reader *reader, lua_State *L) {
  Decoder *old = reader->decoder;
  if (old != NULL && old->class->restart != NULL) {
    old->class->restart(old);
    return true;
  }
  reader->decoder = NULL;
  if (old != NULL)
    old->class->free(old);
  stage_push_field(&reader->stage, L, "format");
  const ReaderFormat *format = lua_touserdata(L, -1);
  stage_push(&reader->stage, L, SLOT_NODE);
  Text column = node_text(L, lua_gettop(L), "file_column");
  reader->decoder = format->new_decoder(L, lua_gettop(L));
  if (column.bytes != NULL)
    reader->decoder = source_column_decoder_new(reader->decoder, column, &reader->file);
  return reader->decoder != NULL;
}

static Move open_input(Reader *reader, lua_State *L, const char *name, const char *path) {
  reader->opened++;
  reader->file = name != NULL && strcmp(name, "-") == 0 ? "stdin" : name;
  reader->line = 1;
  reader->ended = false;
  reader->starved = true;
  if (!prepare_decoder(reader, L))
    return stage_fail_no_memory(&reader->stage, L);
  Problem problem;
  if (!input_open(&reader->input, path, reader->options, &problem))
    return fail_in_file(reader, L, &problem);
  return MOVE_AGAIN;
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
    set_node_count(reader, L, "bytes_total", total);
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
  return open_input(reader, L, name, node_flag(L, file, "open") ? NULL : name);
}

static Move keep_read(Stage *stage, lua_State *L) {
  stage_keep(stage, L, SLOT_READ);
  return open_file((Reader *)stage, L);
}

static Move open_next_input(Reader *reader, lua_State *L) {
  Stage *stage = &reader->stage;
  if (reader->is_fed)
    return reader->opened == 0 ? open_input(reader, L, NULL, NULL) : MOVE_PULL;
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

static Move close_input(Reader *reader) {
  reader->bytes_before += reader->input.bytes_read;
  input_close(&reader->input);
  if (reader->ahead != NULL)
    read_ahead_end_file(reader->ahead);
  return MOVE_AGAIN;
}

/* Getting bytes */

static Move take_piece(Stage *stage, lua_State *L) {
  Input *input = &((Reader *)stage)->input;
  if (lua_type(L, STAGE_ITEM) == LUA_TBOOLEAN && stage_push_field(stage, L, "follow") != LUA_TNIL) {
    close_input((Reader *)stage);
    return open_input((Reader *)stage, L, NULL, NULL);
  }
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
  ((Reader *)stage)->input.fed_all = true;
  return stage->failed ? MOVE_PULL : MOVE_AGAIN;
}

static Move take_read(Stage *stage, lua_State *L) {
  Input *input = &((Reader *)stage)->input;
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
  lua_pushinteger(L, reader->input.descriptor);
  return stage_call(&reader->stage, 1, 0, stage_again, stage_fail);
}

static Move fill(Reader *reader, lua_State *L) {
  Problem problem;
  InputStatus status = input_fill(&reader->input, &problem);
  if (status == INPUT_HUNGRY)
    return ask_for_bytes(reader, L);
  if (status == INPUT_BLOCKED)
    return wait_for_bytes(reader, L);
  if (status == INPUT_FAILED) {
    problem.line = problem.code == PROBLEM_USAGE ? reader->line : 0;
    return fail_in_file(reader, L, &problem);
  }
  reader->ended = status == INPUT_ENDED;
  reader->starved = false;
  report_progress(reader, L);
  return MOVE_AGAIN;
}

/* Decoding and handing on */

static Move tell_heading(Reader *reader, lua_State *L, const Heading *heading) {
  stage_push_field(&reader->stage, L, "take_heading");
  stage_push(&reader->stage, L, SLOT_NODE);
  value_push(L, value_array(heading->names, heading->count, false), NO_ANCHORS);
  lua_pushlstring(L, heading->title.bytes, heading->title.length);
  lua_pushstring(L, reader->file);
  value_push(
      L, heading->types != NULL ? value_array(heading->types, heading->count, false) : value_nil(),
      NO_ANCHORS);
  return stage_call(&reader->stage, 5, 0, stage_again, stage_fail);
}

/* Gives what a decoder made of the text that starts on `reader->line`, and moves past it. */
static Move hand_on(Reader *reader, lua_State *L, DecodeStatus status, Decoded *decoded) {
  int64_t first_line = reader->line;
  reader->line += decoded->lines;
  reader->stage.counts.dropped += decoded->dropped;
  if (status == DECODE_MORE)
    return MOVE_AGAIN;
  if (status == DECODE_HEADER)
    return tell_heading(reader, L, decoded->heading);
  if (status == DECODE_BATCH) {
    decoded->batch.origin.file = reader->file;
    decoded->batch.origin.first_line = first_line;
    return stage_give_batch(&reader->stage, &decoded->batch);
  }
  Problem *problem = &decoded->problem;
  problem->file = reader->file;
  problem->line += first_line;
  return status == DECODE_BAD_ROW ? stage_reject_with(&reader->stage, L, problem)
                                  : stage_fail_with(&reader->stage, L, problem);
}

static Move decode(Reader *reader, lua_State *L) {
  Decoded decoded = {.first_line = reader->line};
  arena_reset(&reader->arena);
  DecodeStatus status = reader->decoder->class->decode(reader->decoder, input_text(&reader->input),
                                                       reader->ended, &reader->arena, &decoded);
  input_consume(&reader->input, decoded.consumed);
  reader->starved = status == DECODE_MORE;
  return hand_on(reader, L, status, &decoded);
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
  const Input *input = &reader->input;
  if (!input_is_plain_file(input) || reader->decoder->class->clone == NULL)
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
  Stretch stretch = read_ahead_next(reader->ahead, input_text(&reader->input).length == 0,
                                    reader->decoder, &errands);
  if (stretch.bytes.length == 0)
    return fill(reader, L);
  if (stretch.span == NULL) {
    reader->starved = false;
    return input_add(&reader->input, stretch.bytes) ? MOVE_AGAIN
                                                    : stage_fail_no_memory(&reader->stage, L);
  }
  input_skip(&reader->input, stretch.bytes.length);
  report_progress(reader, L);
  Decoded decoded = {
      .lines = stretch.span->lines, .dropped = stretch.span->dropped, .batch = stretch.span->batch};
  Move move = hand_on(reader, L, DECODE_BATCH, &decoded);
  reader->stage.prepared = stretch.span->prepared;
  return move;
}

static Move pull_reader(Stage *stage, lua_State *L) {
  Reader *reader = (Reader *)stage;
  if (!reader->input.is_open)
    return open_next_input(reader, L);
  if (!reader->starved)
    return decode(reader, L);
  if (reader->ended)
    return close_input(reader);
  return is_reading_ahead(reader, L) ? take_stretch(reader, L) : fill(reader, L);
}

static void release_reader(Stage *stage) {
  Reader *reader = (Reader *)stage;
  if (reader->ahead != NULL)
    read_ahead_free(reader->ahead);
  input_close(&reader->input);
  if (reader->decoder != NULL)
    reader->decoder->class->free(reader->decoder);
  arena_free(&reader->arena);
}

const StageClass reader_stage = {
    .name = "reader",
    .size = sizeof(Reader),
    .open = open_reader,
    .pull = pull_reader,
    .item = take_piece,
    .finish = finish_pieces,
    .release = release_reader,
};

void reader_register_format(lua_State *L, const ReaderFormat *format) {
  luaL_getsubtable(L, -1, "formats");
  lua_pushlightuserdata(L, (void *)format);
  lua_setfield(L, -2, format->name);
  lua_pop(L, 1);
}
