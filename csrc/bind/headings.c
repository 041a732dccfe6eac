/* Reading the header of a file alone. */
#include <lauxlib.h>

#include "bind/bind.h"
#include "io/input.h"
#include "stream/files/reader.h"
#include "value/account.h"
#include "value/read.h"

enum { READ = 3, SURVEY }; /* on the stack, after the node and the file */

typedef struct Survey {
  Decoder *decoder;
  Input input;
  Arena arena;
} Survey;

static InputStatus fill_survey(lua_State *L, Input *input, Problem *problem) {
  InputStatus status = input_fill(input, problem);
  if (status != INPUT_HUNGRY)
    return status;
  lua_pushvalue(L, READ);
  lua_call(L, 0, 1);
  input->fed.bytes = lua_tolstring(L, -1, &input->fed.length);
  input->fed_all = input->fed.bytes == NULL;
  lua_setfield(L, 1, "piece");
  return INPUT_READ;
}

static const Heading *find_heading(lua_State *L, Survey *survey) {
  Decoded decoded = {0};
  DecodeStatus status = DECODE_MORE;
  for (InputStatus read = INPUT_READ; status == DECODE_MORE && read == INPUT_READ;) {
    read = fill_survey(L, &survey->input, &decoded.problem);
    decoded = (Decoded){0};
    status = survey->decoder->class->decode(survey->decoder, input_text(&survey->input),
                                            read == INPUT_ENDED, &survey->arena, &decoded);
    input_consume(&survey->input, decoded.consumed);
  }
  return decoded.heading;
}

static int push_heading(lua_State *L) {
  enum { BLOCK = 4096 };
  Survey *survey = lua_touserdata(L, SURVEY);
  InputOptions options = {.is_text = node_flag(L, 1, "is_text"),
                          .encoding = node_text(L, 1, "encoding").bytes,
                          .block = BLOCK,
                          .codec = node_pointer(L, 2, "codec")};
  Problem problem;
  const ReaderFormat *format = node_pointer(L, 1, "format");
  account_enter_state(L);
  survey->decoder = format->new_decoder(L, 1);
  const char *path = lua_isnil(L, READ) ? node_text(L, 2, "name").bytes : NULL;
  bool is_open = survey->decoder != NULL && input_open(&survey->input, path, options, &problem);
  const Heading *heading = is_open ? find_heading(L, survey) : NULL;
  if (heading == NULL)
    return 0;
  value_push(L, value_array(heading->names, heading->count, false), NO_ANCHORS);
  lua_newtable(L);
  for (uint32_t i = 0; i < heading->count; i++) {
    lua_pushboolean(L, heading->is_own[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 2;
}

/*
 * core.read_heading(node, file, read): the `names` and the `is_own` of a Heading, as lists. The
 * file is one of stream/files/reader.h and no pipe, and `read` is what its `open` gave. Nil for a
 * failure in the file's bytes, which is left for the reader to meet in its turn.
 */
static int read_heading(lua_State *L) {
  Survey survey = {0};
  lua_settop(L, READ);
  lua_pushcfunction(L, push_heading);
  lua_insert(L, 1);
  lua_pushlightuserdata(L, &survey);
  int status = lua_pcall(L, SURVEY, 2, 0);
  if (survey.decoder != NULL)
    survey.decoder->class->free(survey.decoder);
  input_close(&survey.input);
  arena_free(&survey.arena);
  return status == LUA_OK ? 2 : lua_error(L);
}

void bind_headings(lua_State *L) {
  lua_pushcfunction(L, read_heading);
  lua_setfield(L, -2, "read_heading");
}
