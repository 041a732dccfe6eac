#include "stream/files/bookmark.h"

bool bookmark_open(Bookmark *bookmark, Track *track, lua_State *L, int place) {
  bookmark_free(bookmark);
  bookmark->marked = node_integer(L, place, "offset");
  bookmark->marked_byte = node_byte(L, place, "last_byte");
  bookmark->hashed = node_integer(L, place, "hashed");
  if (track->decoder->class->tell == NULL || node_flag(L, place, "archive"))
    return true;
  bookmark->is_seeking = track->is_opening = bookmark->marked > 0;
  bookmark->hasher = hasher_new();
  return bookmark->hasher != NULL;
}

void bookmark_advance(Bookmark *bookmark, Text used) {
  bookmark->unhashed = used;
  bookmark->offset += (int64_t)used.length;
  if (used.length > 0)
    bookmark->last_byte = used.bytes[used.length - 1];
}

/* Hashes so many of the `unhashed` bytes, as far as no run has done that. */
static void hash_front(Bookmark *bookmark, size_t length) {
  int64_t start = bookmark->offset - (int64_t)bookmark->unhashed.length;
  int64_t end = start + (int64_t)length;
  if (bookmark->hasher == NULL || end <= bookmark->hashed)
    return;
  hasher_add(bookmark->hasher, (Text){bookmark->unhashed.bytes + (bookmark->hashed - start),
                                      (size_t)(end - bookmark->hashed)});
  bookmark->hashed = end;
}

bool bookmark_mark(Bookmark *bookmark, const Track *track) {
  hash_front(bookmark, bookmark->unhashed.length);
  bookmark->unhashed.length = 0;
  if (bookmark->hasher == NULL || bookmark->is_seeking ||
      !track_tell(track, &bookmark->next_notes) || bookmark->next_notes.failed)
    return false;
  Buffer older = bookmark->notes;
  bookmark->notes = bookmark->next_notes;
  bookmark->next_notes = older;
  bookmark->marked = bookmark->offset;
  bookmark->marked_line = track->line;
  bookmark->marked_byte = bookmark->last_byte;
  return true;
}

/* Seeking */

static void pass_text(Bookmark *bookmark, Track *track) {
  Input *input = &track->input;
  size_t left = (size_t)(bookmark->marked - bookmark->offset), held = input_text(input).length;
  size_t passed = left <= held || input_is_plain_file(input) ? left : held;
  input_consume(input, passed < held ? passed : held);
  input_skip(input, passed > held ? passed - held : 0);
  bookmark->offset += (int64_t)passed;
  bookmark->last_byte = bookmark->marked_byte;
}

static void pass_byte(Bookmark *bookmark, Track *track) {
  bookmark_advance(bookmark, (Text){input_text(&track->input).bytes, 1});
  hash_front(bookmark, 1);
  input_consume(&track->input, 1);
}

/* The last line that was read may have had no end, or only the first half of one. */
static bool pass_line_end(Bookmark *bookmark, Track *track, Problem *problem) {
  while (track->input.options.is_text && bookmark->last_byte != '\n') {
    Text text = input_text(&track->input);
    if (text.length == 0)
      return track->ended;
    if (bookmark->last_byte == '\r' && *text.bytes != '\n')
      break;
    if (*text.bytes != '\n' && *text.bytes != '\r')
      return problem_set(problem, PROBLEM_USAGE,
                         "the last line that was read had no end, and has since been continued; "
                         "remove the checkpoint to start again");
    track->line += bookmark->last_byte != '\r';
    pass_byte(bookmark, track);
  }
  return true;
}

bool bookmark_seek(Bookmark *bookmark, Track *track, lua_State *L, int place, Problem *problem) {
  if (track->is_opening && (track->input.at_start || !track_tell(track, &bookmark->notes)))
    return false;
  if (track->is_opening)
    track_seek(track, L, place);
  if (bookmark->offset < bookmark->marked)
    pass_text(bookmark, track);
  bookmark->is_seeking =
      bookmark->offset < bookmark->marked || !pass_line_end(bookmark, track, problem);
  track->starved = bookmark->is_seeking;
  bookmark_mark(bookmark, track);
  problem->file = track->file;
  problem->line = track->line;
  return !bookmark->is_seeking;
}

/* Saving */

/* The bytes before a lane's line; all of them if that cannot be told. */
static size_t length_before(Text text, const Batch *batch, int64_t lane) {
  if (lane >= batch->size || batch->origin.lines == NULL)
    return text.length;
  const char *at = text.bytes, *end = text.bytes + text.length;
  for (uint32_t lines = batch->origin.lines[lane]; lines > 0 && at < end; lines--) {
    const char *line_end = memchr(at, '\n', (size_t)(end - at));
    at = line_end != NULL ? line_end + 1 : end;
  }
  return (size_t)(at - text.bytes);
}

void bookmark_save(Bookmark *bookmark, const Batch *batch, int64_t lanes, lua_State *L, int place) {
  node_set_flag(L, place, "is_begun", true);
  if (bookmark->hasher == NULL || bookmark->is_seeking)
    return;
  if (lanes > 0 && bookmark->unhashed.length > 0 && batch != NULL)
    hash_front(bookmark, length_before(bookmark->unhashed, batch, lanes));
  node_set_integer(L, place, "offset", bookmark->marked);
  node_set_integer(L, place, "hashed", bookmark->hashed);
  node_set_integer(L, place, "hash", (lua_Integer)hasher_result(bookmark->hasher));
  lua_pushlstring(L, &bookmark->marked_byte, 1);
  lua_setfield(L, place, "last_byte");
  track_note_place(bookmark->marked_line, &bookmark->notes, L, place);
}

void bookmark_free(Bookmark *bookmark) {
  hasher_free(bookmark->hasher);
  buffer_free(&bookmark->notes);
  buffer_free(&bookmark->next_notes);
  *bookmark = (Bookmark){0};
}
