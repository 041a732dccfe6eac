#include "stream/files/track.h"

#include "format/source_column.h"
#include "stream/files/reader.h"
#include "value/push.h"

InputOptions track_options(lua_State *L, int node) {
  lua_Integer block = node_integer(L, node, "block_size");
  return (InputOptions){.is_text = node_flag(L, node, "is_text"),
                        .refuses_binary = node_flag(L, node, "refuses_binary"),
                        .encoding = node_text(L, node, "encoding").bytes,
                        .block = block > 0 && block < WINDOW_BLOCK ? (size_t)block : WINDOW_BLOCK};
}

static bool prepare_decoder(Track *track, Stage *stage, lua_State *L) {
  Decoder *old = track->decoder;
  if (old != NULL && old->class->restart != NULL) {
    old->class->restart(old);
    return true;
  }
  track->decoder = NULL;
  if (old != NULL)
    old->class->free(old);
  stage_push(stage, L, SLOT_NODE);
  int node = lua_gettop(L);
  const ReaderFormat *format = node_pointer(L, node, "format");
  Text column = node_text(L, node, "file_column");
  track->decoder = format->new_decoder(L, node);
  if (column.bytes != NULL)
    track->decoder = source_column_decoder_new(track->decoder, column, &track->file);
  return track->decoder != NULL;
}

bool track_open(Track *track, Stage *stage, lua_State *L, const char *path, InputOptions options,
                Problem *problem) {
  input_close(&track->input);
  track->line = 1;
  track->ended = track->is_opening = false;
  track->starved = true;
  if (!prepare_decoder(track, stage, L))
    return problem_no_memory(problem);
  bool is_open = input_open(&track->input, path, options, problem);
  problem->file = track->file;
  return is_open;
}

InputStatus track_fill(Track *track, Problem *problem) {
  InputStatus status = input_fill(&track->input, problem);
  if (status == INPUT_FAILED) {
    problem->file = track->file;
    problem->line = problem->code == PROBLEM_USAGE ? track->line : 0;
  } else if (status == INPUT_READ || status == INPUT_ENDED) {
    track->ended = status == INPUT_ENDED;
    track->starved = false;
  }
  return status;
}

DecodeStatus track_decode(Track *track, Arena *arena, Decoded *decoded, Text *used) {
  *decoded = (Decoded){.first_line = track->line, .stops_before_rows = track->is_opening};
  *used = input_text(&track->input);
  arena_reset(arena);
  DecodeStatus status =
      track->decoder->class->decode(track->decoder, *used, track->ended, arena, decoded);
  used->length = decoded->consumed;
  input_consume(&track->input, decoded->consumed);
  track->starved = status == DECODE_MORE;
  return status;
}

static Move tell_heading(const Track *track, Stage *stage, lua_State *L, const Heading *heading) {
  stage_push_field(stage, L, "take_heading");
  stage_push(stage, L, SLOT_NODE);
  value_push(L, value_array(heading->names, heading->count, false), NO_ANCHORS);
  lua_pushlstring(L, heading->title.bytes, heading->title.length);
  lua_pushstring(L, track->file);
  value_push(
      L, heading->types != NULL ? value_array(heading->types, heading->count, false) : value_nil(),
      NO_ANCHORS);
  return stage_call(stage, 5, 0, stage_again, stage_fail);
}

Move track_hand_on(Track *track, Stage *stage, lua_State *L, DecodeStatus status,
                   Decoded *decoded) {
  int64_t first_line = track->line;
  track->line += decoded->lines;
  stage->counts.dropped += track->is_opening ? 0 : decoded->dropped;
  if (status == DECODE_MORE)
    return MOVE_AGAIN;
  if (status == DECODE_HEADER)
    return tell_heading(track, stage, L, decoded->heading);
  if (status == DECODE_BATCH) {
    decoded->batch.origin.file = track->file;
    decoded->batch.origin.first_line = first_line;
    return stage_give_batch(stage, &decoded->batch);
  }
  Problem *problem = &decoded->problem;
  problem->file = track->file;
  problem->line += first_line;
  return status == DECODE_BAD_ROW ? stage_reject_with(stage, L, problem)
                                  : stage_fail_with(stage, L, problem);
}

void track_seek(Track *track, lua_State *L, int place) {
  lua_Integer line = node_integer(L, place, "line");
  track->line = line > 0 ? line : track->line;
  track->is_opening = track->starved = false;
  if (track->decoder->class->seek != NULL)
    track->decoder->class->seek(track->decoder, node_text(L, place, "notes"));
}

void track_note_place(int64_t line, const Buffer *notes, lua_State *L, int place) {
  node_set_integer(L, place, "line", line);
  lua_pushlstring(L, notes->bytes, notes->length);
  lua_setfield(L, place, "notes");
}

void track_free(Track *track) {
  input_close(&track->input);
  if (track->decoder != NULL)
    track->decoder->class->free(track->decoder);
  track->decoder = NULL;
}
