/*
 * The source behind `follow`. Each file has a decoder of its own, so their lines may come in turn.
 *
 * Its node has what a reader's has for decoding, and `next(node)`, from lua/weir/follow.
 * That returns a *file*, a table with a `name`, and its next bytes: a string, false to start again
 * from its top, or nil at its end. It returns nothing if it has waited in vain.
 *
 * A file that `seeks` gets bytes from its top only until its header has been read. The stage then
 * clears that field, sets how many bytes it has `dropped`, and takes `line` and `notes` from it.
 * For a checkpoint it sets those two, and `unread`: a count of bytes, or true within the header. It
 * sets `heading_lines` once it has come to a file's rows, and `is_over` after the file's end.
 */
#include "base/memory.h"
#include "stream/files/reader.h"
#include "stream/files/track.h"
#include "value/error.h"

enum { SLOT_FILES = SLOT_OWN, SLOT_PIECE }; /* each file by its Followed; the bytes being fed */

typedef struct Followed {
  Track track;
  bool has_rows; /* its decoder has come as far as those */
  struct Followed *next;
} Followed;

typedef struct Follower {
  Stage stage;
  InputOptions options;
  Followed *all, *current;
  Buffer notes;
  Arena arena;
} Follower;

static void open_follower(Stage *stage, lua_State *L, int node) {
  ((Follower *)stage)->options = track_options(L, node);
  lua_newtable(L);
  stage_keep(stage, L, SLOT_FILES);
}

/* Returns its index. */
static int push_file(const Follower *follower, lua_State *L, const Followed *followed) {
  stage_push(&follower->stage, L, SLOT_FILES);
  lua_rawgetp(L, -1, followed);
  lua_remove(L, -2);
  return lua_gettop(L);
}

static Followed *add_file(Follower *follower, lua_State *L, int file) {
  Followed *followed = memory_zeroed(1, sizeof *followed);
  if (followed == NULL)
    return NULL;
  followed->next = follower->all;
  follower->all = followed;
  followed->track.file = node_text(L, file, "name").bytes;
  stage_push(&follower->stage, L, SLOT_FILES);
  lua_pushvalue(L, file);
  lua_rawsetp(L, -2, followed);
  lua_pushlightuserdata(L, followed);
  lua_setfield(L, file, "followed");
  return followed;
}

static void remove_current(Follower *follower, lua_State *L) {
  Followed **link = &follower->all, *over = follower->current;
  node_set_flag(L, push_file(follower, L, over), "is_over", true);
  stage_push(&follower->stage, L, SLOT_FILES);
  lua_pushnil(L);
  lua_rawsetp(L, -2, over);
  while (*link != over)
    link = &(*link)->next;
  *link = over->next;
  track_free(&over->track);
  memory_free(over);
  follower->current = NULL;
}

static Move take_piece(Stage *stage, lua_State *L) {
  Follower *follower = (Follower *)stage;
  int file = lua_gettop(L) - 1, piece = file + 1;
  Problem problem;
  if (lua_isnil(L, file))
    return stage_report_quiet(stage, L);
  Followed *followed = (Followed *)node_pointer(L, file, "followed");
  if (followed == NULL && (followed = add_file(follower, L, file)) == NULL)
    return stage_fail_no_memory(stage, L);
  if (follower->current != NULL && follower->current != followed)
    input_rest(&follower->current->track.input);
  follower->current = followed;
  Track *track = &followed->track;
  if (!track->input.is_open || lua_isboolean(L, piece)) {
    followed->has_rows = false;
    if (!track_open(track, stage, L, NULL, follower->options, &problem))
      return stage_fail_with(stage, L, &problem);
  }
  track->is_opening = node_flag(L, file, "seeks");
  track->input.fed.bytes = lua_tolstring(L, piece, &track->input.fed.length);
  track->input.fed_all = lua_isnil(L, piece);
  lua_pushvalue(L, piece);
  stage_keep(stage, L, SLOT_PIECE);
  return MOVE_AGAIN;
}

static void seek(Follower *follower, lua_State *L, Track *track) {
  int file = push_file(follower, L, follower->current);
  node_set_flag(L, file, "seeks", false);
  node_set_integer(L, file, "dropped", (lua_Integer)input_unread(&track->input));
  input_drop_unread(&track->input);
  track_seek(track, L, file);
}

static Move pull_follower(Stage *stage, lua_State *L) {
  Follower *follower = (Follower *)stage;
  Followed *followed = follower->current;
  Track *track = followed != NULL ? &followed->track : NULL;
  Problem problem;
  Decoded decoded;
  Text used;
  if (track != NULL && !followed->has_rows && !track->input.at_start &&
      track_tell(track, &follower->notes)) {
    followed->has_rows = true;
    node_set_integer(L, push_file(follower, L, followed), "heading_lines", track->line - 1);
    lua_pop(L, 1);
  }
  if (track != NULL && track->is_opening && followed->has_rows)
    seek(follower, L, track);
  if (track != NULL && !track->starved && !(track->is_opening && track->input.at_start)) {
    DecodeStatus status = track_decode(track, &follower->arena, &decoded, &used);
    stage->has_taken = status != DECODE_MORE;
    return track_hand_on(track, stage, L, status, &decoded);
  }
  if (track != NULL && track->ended) {
    remove_current(follower, L);
    return MOVE_AGAIN;
  }
  InputStatus status = track != NULL ? track_fill(track, &problem) : INPUT_HUNGRY;
  if (status != INPUT_HUNGRY)
    return status == INPUT_FAILED ? stage_fail_with(stage, L, &problem) : MOVE_AGAIN;
  stage_push_field(stage, L, "next");
  stage_push(stage, L, SLOT_NODE);
  return stage_call(stage, 1, 2, take_piece, stage_fail);
}

/* Files take turns as they grow, so a later run could not tell which items to drop. */
static bool can_save_follower(const Stage *stage) {
  Follower *follower = (Follower *)stage;
  for (const Followed *followed = follower->all; followed != NULL; followed = followed->next) {
    const Track *track = &followed->track;
    if (followed->has_rows && (!track_tell(track, &follower->notes) ||
                               (track->input.recodes && input_unread(&track->input) > 0)))
      return false;
  }
  return !stage->has_taken;
}

static void save_follower(Stage *stage, lua_State *L, Saver *saver) {
  Follower *follower = (Follower *)stage;
  for (const Followed *followed = follower->all; followed != NULL; followed = followed->next) {
    const Track *track = &followed->track;
    int file = push_file(follower, L, followed);
    if (followed->has_rows && !track->is_opening && track_tell(track, &follower->notes)) {
      node_set_integer(L, file, "unread", (lua_Integer)input_unread(&track->input));
      track_note_place(track->line, &follower->notes, L, file);
    } else {
      node_set_flag(L, file, "unread", true);
    }
    saver->bytes->failed |= follower->notes.failed;
    lua_pop(L, 1);
  }
}

static void release_follower(Stage *stage) {
  Follower *follower = (Follower *)stage;
  while (follower->all != NULL) {
    Followed *followed = follower->all;
    follower->all = followed->next;
    track_free(&followed->track);
    memory_free(followed);
  }
  buffer_free(&follower->notes);
  arena_free(&follower->arena);
}

const StageClass follower_stage = {.name = "follower",
                                   .size = sizeof(Follower),
                                   .open = open_follower,
                                   .pull = pull_follower,
                                   .mark = stage_mark,
                                   .save = save_follower,
                                   .can_save = can_save_follower,
                                   .release = release_follower};
