/*
 * A libFuzzer target that compares patterns with Lua's own. The input is a pattern, a subject and a
 * replacement, with a line break after each but the last.
 */
#include "pattern/pattern.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

enum { FUEL = 20000, MOST_REPETITIONS = 4, LONGEST_SUBJECT = 70 };

typedef struct Case {
  lua_State *lua;
  Text source, subject, replacement;
  Arena arena;
} Case;

static void require(bool holds, const char *what) {
  if (!holds) {
    (void)fprintf(stderr, "differs from Lua: %s\n", what);
    abort();
  }
}

/* In memory of its own, so that the sanitizer sees a read past either end. */
static Text take_line(Text *input, size_t longest) {
  const char *end = memchr(input->bytes, '\n', input->length);
  size_t length = end != NULL ? (size_t)(end - input->bytes) : input->length;
  size_t kept = length < longest ? length : longest;
  char *line = malloc(kept + (kept == 0));
  require(line != NULL, "no memory");
  memcpy(line, input->bytes, kept);
  *input = text_after(*input, length + (end != NULL));
  return (Text){line, kept};
}

/* Lua has no fuel, and its time grows as a power of this. */
static size_t count_repetitions(Text source) {
  size_t count = 0;
  for (size_t at = 0; at < source.length; at++)
    count += is_one_of(source.bytes[at], "*+-") ? 4 : source.bytes[at] == '?';
  return count / 4;
}

/* Leaves only the function, the subject and the pattern on the stack. */
static void start_call(const Case *test, const char *name) {
  lua_settop(test->lua, 0);
  lua_getglobal(test->lua, "string");
  lua_getfield(test->lua, 1, name);
  lua_remove(test->lua, 1);
  lua_pushlstring(test->lua, test->subject.bytes, test->subject.length);
  lua_pushlstring(test->lua, test->source.bytes, test->source.length);
}

static void call(lua_State *lua) {
  require(lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0) == LUA_OK, "Lua raises");
}

static Text text_at(lua_State *lua, int index) {
  Text text = {0};
  require(lua_type(lua, index) == LUA_TSTRING, "not a string");
  text.bytes = lua_tolstring(lua, index, &text.length);
  return text;
}

static void compare_extent(const Case *test, Extent extent, int index) {
  Text ours = {test->subject.bytes + extent.start, extent.end - extent.start};
  require(text_equal(ours, text_at(test->lua, index)), "a capture");
}

static void compare_captures(const Case *test, const Pattern *pattern, const Match *match,
                             int first) {
  int count = (int)pattern_capture_count(pattern);
  require(lua_gettop(test->lua) == first + count - 1, "the number of captures");
  for (int i = 0; i < count; i++) {
    if (pattern_capture_is_position(pattern, (uint32_t)i))
      require(lua_tointeger(test->lua, first + i) == match->captures[i].start + 1, "a position");
    else
      compare_extent(test, match->captures[i], first + i);
  }
}

static void compare_find(Case *test, size_t from, bool is_plain) {
  const Pattern *pattern = is_plain || !pattern_has_specials(test->source)
                               ? pattern_compile_plain(test->source, &test->arena)
                               : pattern_compile(test->source, true, &test->arena);
  Match match;
  int64_t fuel = FUEL;
  if (pattern == NULL)
    return;
  Search search = pattern_search(pattern, test->subject, from, PATTERN_NO_END, &match, &fuel);
  if (search == SEARCH_GAVE_UP)
    return;
  start_call(test, "find");
  lua_pushinteger(test->lua, (lua_Integer)from + 1);
  lua_pushboolean(test->lua, is_plain);
  call(test->lua);
  require(lua_isnil(test->lua, 1) == (search == SEARCH_FAILED), "whether find finds");
  if (search == SEARCH_FAILED)
    return;
  require(lua_tointeger(test->lua, 1) == match.whole.start + 1, "the start");
  require(lua_tointeger(test->lua, 2) == match.whole.end, "the end");
  compare_captures(test, pattern, &match, 3);
}

static void compare_gmatch(Case *test) {
  const Pattern *pattern = pattern_compile(test->source, false, &test->arena);
  if (pattern == NULL)
    return;
  start_call(test, "gmatch");
  call(test->lua);
  lua_setglobal(test->lua, "next_match");
  int64_t fuel = FUEL;
  for (size_t from = 0, last_end = PATTERN_NO_END;;) {
    Match match;
    Search search = pattern_search(pattern, test->subject, from, last_end, &match, &fuel);
    if (search == SEARCH_GAVE_UP)
      return;
    lua_settop(test->lua, 0);
    lua_getglobal(test->lua, "next_match");
    call(test->lua);
    require((lua_gettop(test->lua) == 0) == (search == SEARCH_FAILED), "whether gmatch goes on");
    if (search == SEARCH_FAILED)
      return;
    if (pattern_capture_count(pattern) == 0)
      compare_extent(test, match.whole, 1);
    else
      compare_captures(test, pattern, &match, 1);
    from = last_end = match.whole.end;
  }
}

static void compare_gsub(Case *test, int64_t most) {
  Arena *arena = &test->arena;
  const Pattern *pattern = pattern_compile(test->source, true, arena);
  const Replacement *replacement =
      pattern != NULL ? replacement_compile(test->replacement, pattern, arena) : NULL;
  Text result;
  int64_t count = 0;
  int64_t fuel = FUEL;
  if (replacement == NULL ||
      !pattern_replace(pattern, replacement, test->subject, most, arena, &result, &count, &fuel))
    return;
  require(arena_copy(arena, test->source.bytes, test->source.length) != NULL, "no memory");
  start_call(test, "gsub");
  lua_pushlstring(test->lua, test->replacement.bytes, test->replacement.length);
  lua_pushinteger(test->lua, most);
  call(test->lua);
  require(text_equal(result, text_at(test->lua, 1)), "the result of gsub");
  require(lua_tointeger(test->lua, 2) == count, "the count of gsub");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  static lua_State *lua;
  if (lua == NULL) {
    lua = luaL_newstate();
    luaL_openlibs(lua);
  }
  Text input = {(const char *)bytes, length};
  Case test = {.lua = lua};
  test.source = take_line(&input, SIZE_MAX);
  size_t repetitions = count_repetitions(test.source);
  test.subject =
      take_line(&input, repetitions < MOST_REPETITIONS ? LONGEST_SUBJECT : 40 / repetitions + 4);
  test.replacement = take_line(&input, SIZE_MAX);
  if (repetitions <= 2 * MOST_REPETITIONS) {
    compare_find(&test, 0, false);
    compare_find(&test, length % (test.subject.length + 2), false);
    compare_find(&test, 0, true);
    compare_gmatch(&test);
    compare_gsub(&test, INT64_MAX);
    compare_gsub(&test, (int64_t)(length % 4) - 1);
  }
  arena_free(&test.arena);
  free((void *)test.source.bytes);
  free((void *)test.subject.bytes);
  free((void *)test.replacement.bytes);
  return 0;
}
