#include "format/json/walk.h"

#include <stdio.h>

#include "base/number.h"
#include "format/json/scan.h"

void json_walk_start(JsonWalk *walk, Text path) {
  *walk = (JsonWalk){.path = path, .rest = path, .nearest = path};
}

/* A key may have dots of its own. */
static void go_to(JsonWalk *walk, Text key) {
  Text rest = walk->levels[walk->depth - 1].rest;
  bool is_on_path = rest.bytes != NULL && text_take_prefix(&rest, key);
  walk->is_target = is_on_path && rest.length == 0;
  walk->rest = is_on_path && text_take_prefix(&rest, text_of(".")) ? rest : (Text){0};
}

static void go_to_next_element(JsonWalk *walk) {
  char position[NUMBER_TEXT_SIZE];
  go_to(walk,
        (Text){position, number_format_integer(++walk->levels[walk->depth - 1].count, position)});
}

static WalkStep open_level(JsonWalk *walk, bool is_array) {
  if (walk->depth == VALUE_MAX_DEPTH)
    return STEP_TOO_DEEP;
  walk->levels[walk->depth++] = (WalkLevel){is_array, 0, walk->rest};
  walk->state = is_array ? WALK_FIRST_VALUE : WALK_FIRST_KEY;
  if (walk->rest.bytes != NULL && walk->rest.length < walk->nearest.length) {
    walk->nearest = walk->rest;
    walk->keys[0] = '\0';
  }
  if (is_array)
    go_to_next_element(walk);
  return STEP_TAKEN;
}

static void end_value(JsonWalk *walk) {
  walk->state = walk->depth > 0 ? WALK_COMMA : WALK_END;
  walk->is_target = false;
}

WalkStep json_walk_take(JsonWalk *walk, char byte) {
  WalkState state = walk->state;
  bool in_array = walk->depth > 0 && walk->levels[walk->depth - 1].is_array;
  bool may_close = state == WALK_FIRST_VALUE || state == WALK_FIRST_KEY || state == WALK_COMMA;
  if (json_is_space(byte))
    return STEP_TAKEN;
  if (may_close && byte == (in_array ? ']' : '}')) {
    walk->depth--;
    end_value(walk);
    return STEP_TAKEN;
  }
  if (state == WALK_VALUE || state == WALK_FIRST_VALUE) {
    if (walk->is_target)
      return STEP_TARGET;
    return byte == '[' || byte == '{' ? open_level(walk, byte == '[') : STEP_TOKEN;
  }
  if (state == WALK_KEY || state == WALK_FIRST_KEY)
    return byte == '"' ? STEP_TOKEN : STEP_WRONG;
  if (state == WALK_END || byte != (state == WALK_COLON ? ':' : ','))
    return STEP_WRONG;
  walk->state = state == WALK_COLON || in_array ? WALK_VALUE : WALK_KEY;
  if (in_array)
    go_to_next_element(walk);
  return STEP_TAKEN;
}

static void note_key(JsonWalk *walk, Text key) {
  size_t used = strlen(walk->keys), room = sizeof walk->keys - used;
  if (used > 0 && walk->keys[used - 1] == '.')
    return;
  Excerpt name = text_excerpt(key);
  (void)snprintf(walk->keys + used, room, "%s%s", used > 0 ? ", " : "",
                 strlen(name.string) + sizeof ", , ..." <= room ? name.string : "...");
}

void json_walk_pass(JsonWalk *walk, Value token) {
  if (walk->state != WALK_KEY && walk->state != WALK_FIRST_KEY) {
    walk->has_found |= walk->is_target;
    end_value(walk);
    return;
  }
  walk->state = WALK_COLON;
  walk->rest = (Text){0};
  if (token.type != VALUE_TEXT)
    return;
  if (walk->levels[walk->depth - 1].rest.bytes == walk->nearest.bytes)
    note_key(walk, value_as_text(token));
  go_to(walk, value_as_text(token));
}

const char *json_walk_wanted(const JsonWalk *walk) {
  static const char *const wanted[] = {
      [WALK_VALUE] = "a value",
      [WALK_FIRST_VALUE] = "a value or \"]\"",
      [WALK_KEY] = "a key in double quotes",
      [WALK_FIRST_KEY] = "a key in double quotes or \"}\"",
      [WALK_COLON] = "\":\"",
      [WALK_COMMA] = "\",\" or \"}\"",
      [WALK_END] = "the end of the document (weir.jsonl reads a value a line)",
  };
  return walk->state == WALK_COMMA && walk->levels[walk->depth - 1].is_array ? "\",\" or \"]\""
                                                                             : wanted[walk->state];
}

void json_walk_refuse_path(const JsonWalk *walk, Problem *problem) {
  size_t reached = walk->path.length - walk->nearest.length;
  Excerpt under = text_excerpt((Text){walk->path.bytes, reached - (reached > 0)});
  problem_set(problem, PROBLEM_USAGE, "there is nothing at %s", text_excerpt(walk->path).string);
  if (walk->keys[0] != '\0')
    problem_set(problem, PROBLEM_USAGE, "%s; the keys of %s are %s", problem->message,
                reached > 0 ? under.string : "the document", walk->keys);
}
