/* A function's code, for lua/weir/checkpoint/code.lua to look into. */
#include <lauxlib.h>

#include "base/hash.h"
#include "batch/stored.h"
#include "bind/bind.h"
#include "lift/bytecode.h"
#include "lift/dump.h"
#include "stream/run/node.h"
#include "value/error.h"
#include "value/push.h"
#include "value/scratch.h"

static void set_operand(lua_State *L, const char *name, Operand operand) {
  static const char *const kinds[] = {[OPERAND_REGISTER] = "register",
                                      [OPERAND_UPVALUE] = "upvalue",
                                      [OPERAND_CONSTANT] = "constant"};
  if (operand.kind == OPERAND_NONE)
    return;
  lua_createtable(L, 0, 1);
  value_push(L, operand.kind == OPERAND_CONSTANT ? operand.constant : value_integer(operand.number),
             NO_ANCHORS);
  lua_setfield(L, -2, kinds[operand.kind]);
  if (name != NULL)
    lua_setfield(L, -2, name);
}

/* An open span goes to the last register. */
static void set_span(lua_State *L, const char *name, Span span, const Bytecode *bytecode) {
  lua_createtable(L, 0, 2);
  node_set_integer(L, lua_gettop(L), "first", span.first);
  node_set_integer(L, lua_gettop(L), "last",
                   span.count == SPAN_OPEN ? bytecode->registers
                                           : (lua_Integer)span.first + span.count - 1);
  lua_setfield(L, -2, name);
}

static void push_code(lua_State *L, const Bytecode *bytecode);

static void push_instruction(lua_State *L, const Instruction *at, const Bytecode *bytecode) {
  static const char *const verbs[VERB_RETURN + 1] = {
      [VERB_MOVE] = "move",       [VERB_GET] = "get",         [VERB_SET] = "set",
      [VERB_METHOD] = "method",   [VERB_CLOSURE] = "closure", [VERB_CALL] = "call",
      [VERB_ITERATE] = "iterate", [VERB_RETURN] = "return",   [VERB_VARARG] = "vararg",
      [VERB_CLOSE] = "close"};
  lua_newtable(L);
  int table = lua_gettop(L);
  lua_pushstring(L, verbs[at->verb] != NULL ? verbs[at->verb] : "other");
  lua_setfield(L, table, "verb");
  set_operand(L, "target", at->target);
  set_operand(L, "a", at->a);
  set_operand(L, "b", at->b);
  set_span(L, "reads", at->reads, bytecode);
  set_span(L, "writes", at->writes, bytecode);
  node_set_flag(L, table, "goes_on", instruction_may_go_on(at));
  if (instruction_may_jump(at))
    node_set_integer(L, table, "jump", (lua_Integer)at->jump + 1);
  if (at->verb == VERB_CLOSURE) {
    push_code(L, at->inner);
    lua_setfield(L, table, "inner");
  }
}

static void push_code(lua_State *L, const Bytecode *bytecode) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_createtable(L, (int)bytecode->length, 2);
  node_set_integer(L, lua_gettop(L), "parameters", bytecode->parameters);
  for (uint32_t i = 0; i < bytecode->length; i++) {
    push_instruction(L, &bytecode->code[i], bytecode);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_newtable(L);
  for (uint32_t i = 0; bytecode->captures != NULL && i < bytecode->upvalues; i++) {
    set_operand(L, NULL, bytecode->captures[i]);
    lua_rawseti(L, -2, i);
  }
  lua_setfield(L, -2, "captures");
}

/* Lua's own instructions and constants, without lines or names: a stored format, by its hash. */
static void save_prototype(Saver *saver, const Prototype *prototype) {
  enum { INSTRUCTION_BYTES = 4 };
  save_number(saver, prototype->parameters);
  save_value(saver,
             value_text((Text){prototype->code, (size_t)prototype->length * INSTRUCTION_BYTES}));
  for (uint32_t i = 0; i < prototype->constant_count; i++)
    save_value(saver, prototype->constants[i]);
  for (const Prototype *inner = prototype->inner; inner < prototype->inner + prototype->inner_count;
       inner++) {
    save_value(saver, value_text((Text){inner->captures, (size_t)inner->upvalues * CAPTURE_BYTES}));
    save_prototype(saver, inner);
  }
}

static int append_dump(lua_State *L, const void *bytes, size_t length, void *buffer) {
  (void)L;
  return !buffer_append(buffer, bytes, length);
}

/* (function, scratch) */
static int push_decoded(lua_State *L) {
  Scratch *scratch = lua_touserdata(L, 2);
  Prototype prototype;
  Bytecode bytecode;
  lua_pushvalue(L, 1);
  if (lua_dump(L, append_dump, &scratch->bytes, true) != 0)
    return error_raise_no_memory(L);
  Text dump = {arena_copy(&scratch->arena, scratch->bytes.bytes, scratch->bytes.length),
               scratch->bytes.length};
  if (dump.bytes == NULL || !dump_read(dump, &scratch->arena, &prototype) ||
      !bytecode_read(dump, &scratch->arena, &bytecode))
    return error_raise_usage(L, "the code of a function cannot be read");
  buffer_clear(&scratch->bytes);
  save_prototype(&(Saver){.bytes = &scratch->bytes}, &prototype);
  if (scratch->bytes.failed)
    return error_raise_no_memory(L);
  push_code(L, &bytecode);
  node_set_integer(L, lua_gettop(L), "hash",
                   (lua_Integer)hash_text(buffer_text(&scratch->bytes), 0));
  return 1;
}

/* core.code_of(function): a weir.private.Code; nil for a function in C, or one of weir's own. */
static int code_of(lua_State *L) {
  lua_Debug about;
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_pushvalue(L, 1);
  lua_getinfo(L, ">S", &about);
  bool is_own = text_starts_with(text_of(about.source), text_of("@<weir>/"));
  return lua_iscfunction(L, 1) || is_own ? 0 : scratch_call(L, push_decoded, 1);
}

/* core.upvalue(function, number): its name and its value, counting from 0. */
static int upvalue(lua_State *L) {
  const char *name = lua_getupvalue(L, 1, (int)luaL_checkinteger(L, 2) + 1);
  if (name == NULL)
    return 0;
  lua_pushstring(L, name);
  lua_insert(L, -2);
  return 2;
}

void bind_code(lua_State *L) {
  static const luaL_Reg functions[] = {{"code_of", code_of}, {"upvalue", upvalue}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
