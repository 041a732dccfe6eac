/*
 * The compiler holds memory while it asks, so each question is answered under a protected call.
 * Objects are userdata, and a table maps each to the Lua value that it stands for, and back.
 */
#include "value/resolver.h"

#include <lauxlib.h>
#include <stdio.h>
#include <uv.h>

#include "base/hash.h"
#include "lift/compiler/library.h"
#include "lift/machine/table.h"
#include "value/builtin.h"
#include "value/error.h"
#include "value/guard.h"
#include "value/read.h"

#define BOX_METATABLE "weir.lifted"

enum { FEW_ENTRIES = 16, NAME_SIZE = 64 };
enum { BOX_GUARDS = 1, BOX_OBJECTS };

typedef struct LiftedBox {
  KernelBox box;
  Lifted lifted;
  Arena arena; /* of the copies of tables */
  const Guards *guards;
  uint64_t lifted_at, guarding; /* nanoseconds */
} LiftedBox;

typedef struct NamedObject {
  Object object;
  const Table *copy;
  bool is_copied; /* or it could not be */
  char name[NAME_SIZE];
} NamedObject;

typedef struct Resolver {
  Host host;
  lua_State *L;
  int box_index;
  LiftedBox *box;
  bool lua_between_items;
  Buffer dump;
  Arena scratch;
  /* the question in hand */
  NamedObject *subject;
  Value key, answer;
  bool is_answered;
} Resolver;

/* The stack of an answering function. */
enum { RESOLVER = 1, GUARDS, OBJECTS, SUBJECT };

static bool ask(Host *host, lua_CFunction answer, const Object *subject, Value key) {
  Resolver *resolver = (Resolver *)host;
  lua_State *L = resolver->L;
  resolver->subject = (NamedObject *)subject;
  resolver->key = key;
  resolver->is_answered = false;
  lua_pushcfunction(L, answer);
  lua_pushlightuserdata(L, resolver);
  lua_getiuservalue(L, resolver->box_index, BOX_GUARDS);
  lua_getiuservalue(L, resolver->box_index, BOX_OBJECTS);
  lua_rawgetp(L, -1, subject);
  if (lua_pcall(L, SUBJECT, 0, 0) != LUA_OK)
    lua_pop(L, 1);
  return resolver->is_answered;
}

static NamedObject *object_at_top(lua_State *L) {
  int value = lua_gettop(L);
  lua_pushvalue(L, value);
  if (!lua_islightuserdata(L, value) && lua_rawget(L, OBJECTS) == LUA_TUSERDATA)
    return lua_touserdata(L, -1);
  NamedObject *named = lua_newuserdatauv(L, sizeof *named, 0);
  int builtin = builtin_number(L, value);
  bool is_lua = lua_isfunction(L, value) && !lua_iscfunction(L, value);
  ObjectKind kind = lua_istable(L, value) ? OBJECT_TABLE
                    : builtin >= 0        ? OBJECT_BUILTIN
                    : is_lua              ? OBJECT_FUNCTION
                                          : OBJECT_OTHER;
  *named = (NamedObject){
      .object = {kind, builtin, named->name, builtin >= 0 && library_is_pure(builtin)}};
  lua_pushvalue(L, value);
  lua_insert(L, -2);
  lua_rawset(L, OBJECTS);
  lua_pushvalue(L, value);
  lua_rawsetp(L, OBJECTS, named);
  return named;
}

/* The value at the top is the answer. If it is a new object, it is named `owner.name`. */
static int answer_with_top(lua_State *L, Resolver *resolver, const char *owner, Text name) {
  resolver->answer = value_read_scalar(L, -1);
  if (resolver->answer.type == VALUE_OPAQUE) {
    NamedObject *named = object_at_top(L);
    bool is_global = owner[0] == '\0' || strcmp(owner, "_ENV") == 0;
    if (named->name[0] == '\0' &&
        snprintf(named->name, NAME_SIZE, "%s%s%.*s", is_global ? "" : owner, is_global ? "" : ".",
                 (int)name.length, name.bytes) < 0)
      return 0;
    resolver->answer = value_opaque(named);
  }
  resolver->is_answered = true;
  return 0;
}

static int answer_subject(lua_State *L) {
  Resolver *resolver = lua_touserdata(L, RESOLVER);
  lua_rawgeti(L, OBJECTS, 1);
  return answer_with_top(L, resolver, "", text_of("the function"));
}

static int write_dump(lua_State *L, const void *bytes, size_t length, void *buffer) {
  (void)L;
  return !buffer_append(buffer, bytes, length);
}

static int answer_dump(lua_State *L) {
  Resolver *resolver = lua_touserdata(L, RESOLVER);
  buffer_clear(&resolver->dump);
  if (lua_dump(L, write_dump, &resolver->dump, false) == 0) {
    resolver->answer = value_text(buffer_text(&resolver->dump));
    resolver->is_answered = value_copy(&resolver->answer, &resolver->scratch);
  }
  return 0;
}

static const char *name_of_upvalue(Host *host, const Object *function, uint32_t number) {
  const Resolver *resolver = (Resolver *)host;
  lua_State *L = resolver->L;
  int top = lua_gettop(L);
  lua_getiuservalue(L, resolver->box_index, BOX_OBJECTS);
  lua_rawgetp(L, -1, function);
  const char *name = lua_getupvalue(L, -1, (int)number + 1);
  lua_settop(L, top);
  return name == NULL || name[0] == '(' ? "an upvalue" : name;
}

static int answer_upvalue(lua_State *L) {
  Resolver *resolver = lua_touserdata(L, RESOLVER);
  const char *name = lua_getupvalue(L, SUBJECT, (int)resolver->key.as.integer + 1);
  lua_settop(L, SUBJECT);
  lua_pushinteger(L, resolver->key.as.integer);
  if (name == NULL || !guard_add(L, GUARDS, GUARD_UPVALUE))
    return 0;
  return answer_with_top(L, resolver, "", text_of(name[0] == '(' ? "an upvalue" : name));
}

static int answer_field_of(lua_State *L, Resolver *resolver, const char *owner) {
  Value key = resolver->key;
  value_push(L, key, NO_ANCHORS);
  if (!guard_add(L, GUARDS, GUARD_FIELD))
    return 0;
  return answer_with_top(L, resolver, owner,
                         key.type == VALUE_TEXT ? value_as_text(key) : text_of("?"));
}

static int answer_field(lua_State *L) {
  Resolver *resolver = lua_touserdata(L, RESOLVER);
  return answer_field_of(L, resolver, resolver->subject->name);
}

/* Replaces the value at the top with a field of its metatable, or with nil. */
static void guard_metafield(lua_State *L, const char *name) {
  lua_pushstring(L, name);
  guard_add(L, GUARDS, GUARD_METAFIELD);
}

static int answer_text_method(lua_State *L) {
  lua_pushliteral(L, "");
  guard_metafield(L, "__index");
  return lua_istable(L, -1) ? answer_field_of(L, lua_touserdata(L, RESOLVER), "string") : 0;
}

/* A null is left out, since its lane exits. */
static bool guard_plain_tostring(lua_State *L) {
  const Value samples[] = {value_nil(), value_boolean(true), value_integer(0),
                           value_text(text_of(""))};
  bool is_plain = true;
  for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
    value_push(L, samples[i], NO_ANCHORS);
    guard_metafield(L, "__tostring");
    is_plain = is_plain && lua_isnil(L, -1);
  }
  return is_plain;
}

static int answer_assumption(lua_State *L) {
  Resolver *resolver = lua_touserdata(L, RESOLVER);
  Assumption assumption = (Assumption)resolver->key.as.integer;
  if (assumption == ASSUME_C_LOCALE) {
    lua_pushnil(L);
    resolver->is_answered = guard_add(L, GUARDS, GUARD_C_LOCALE);
  } else if (assumption == ASSUME_PLAIN_TOSTRING) {
    resolver->is_answered = guard_plain_tostring(L);
  } else {
    lua_pushliteral(L, "");
    guard_metafield(L, builtin_event_name(assumption));
    resolver->is_answered = builtin_is_text_arithmetic(L, -1, assumption);
  }
  return 0;
}

static bool copy_entries(lua_State *L, Resolver *resolver, Table *copy) {
  Problem problem;
  Arena *arena = &resolver->box->arena;
  uint32_t items = 0, entries = 0;
  for (; lua_rawgeti(L, SUBJECT, items + 1) != LUA_TNIL; lua_pop(L, 1))
    items++;
  for (; lua_next(L, SUBJECT); lua_pop(L, 1))
    entries++;
  if (!table_reserve(copy, items, entries - items, arena))
    return false;
  lua_newtable(L);
  Reading reading = {&resolver->scratch, &problem, lua_gettop(L), .keeps_objects = true};
  for (lua_pushnil(L); lua_next(L, SUBJECT); lua_pop(L, 1)) {
    Value key = value_read_scalar(L, -2), value;
    if (!value_read(L, -1, &reading, &value) || !value_copy(&key, arena) ||
        !value_copy(&value, arena) || !table_set(copy, key, value, arena))
      return false;
  }
  lua_pushnil(L);
  return !lua_next(L, reading.anchors); /* an object could run code in a lane that exits */
}

static int answer_copy(lua_State *L) {
  Resolver *resolver = lua_touserdata(L, RESOLVER);
  lua_pushvalue(L, SUBJECT);
  lua_pushinteger(L, resolver->lua_between_items ? FEW_ENTRIES : GUARD_MOST_ENTRIES);
  Table *copy = table_new(hash_new_seed(), &resolver->box->arena);
  if (copy != NULL && guard_add(L, GUARDS, GUARD_CONTENT) && copy_entries(L, resolver, copy)) {
    copy->is_shared = true;
    resolver->subject->copy = copy;
  }
  return 0;
}

/* The Host */

static bool ask_for_value(Host *host, lua_CFunction answer, const Object *subject, Value key,
                          Value *value) {
  bool is_answered = ask(host, answer, subject, key);
  *value = is_answered ? ((Resolver *)host)->answer : value_nil();
  return is_answered;
}

static bool get_dump(Host *host, const Object *function, Text *bytes) {
  Value dump;
  bool is_dumped = ask_for_value(host, answer_dump, function, value_nil(), &dump);
  *bytes = value_as_text(dump);
  return is_dumped;
}

static bool get_upvalue(Host *host, const Object *function, uint32_t number, Value *value) {
  return ask_for_value(host, answer_upvalue, function, value_integer(number), value);
}

static bool get_field(Host *host, const Object *table, Value key, Value *value) {
  return ask_for_value(host, answer_field, table, key, value);
}

static bool get_text_method(Host *host, Value name, Value *value) {
  return ask_for_value(host, answer_text_method, NULL, name, value);
}

static const Table *get_copy(Host *host, const Object *table) {
  NamedObject *named = (NamedObject *)table;
  if (!named->is_copied)
    ask(host, answer_copy, table, value_nil());
  named->is_copied = true;
  return named->copy;
}

static bool assume(Host *host, Assumption assumption) {
  return ask(host, answer_assumption, NULL, value_integer(assumption));
}

/* The box */

/* Going back to Lua is always right, and better once watching a table takes half the time. */
static bool is_current(lua_State *L, int index) {
  enum { PATIENCE = 200 * 1000 * 1000 };
  LiftedBox *box = lua_touserdata(L, index);
  bool is_timed = box->arena.held > (size_t)FEW_ENTRIES << 8;
  uint64_t start = is_timed ? uv_hrtime() : 0;
  bool holds = guards_hold(L, box->guards);
  box->guarding += is_timed ? uv_hrtime() - start : 0;
  return holds && (box->guarding < PATIENCE || 2 * box->guarding < start - box->lifted_at);
}

static int free_box(lua_State *L) {
  LiftedBox *box = lua_touserdata(L, 1);
  lifted_free(&box->lifted);
  arena_free(&box->arena);
  return 0;
}

static LiftedBox *push_box(lua_State *L, int function) {
  LiftedBox *box = lua_newuserdatauv(L, sizeof *box, BOX_OBJECTS);
  *box = (LiftedBox){.box.kernel = &box->lifted.kernel, .lifted_at = uv_hrtime()};
  if (luaL_newmetatable(L, BOX_METATABLE)) {
    lua_pushcfunction(L, free_box);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, -2);
  lua_newtable(L);
  lua_setiuservalue(L, -2, BOX_GUARDS);
  lua_newtable(L);
  lua_pushvalue(L, function);
  lua_rawseti(L, -2, 1);
  lua_setiuservalue(L, -2, BOX_OBJECTS);
  return box;
}

/* Pushes a new box, and gives the function as an Object; NULL without memory. */
static const Object *open_resolver(Resolver *resolver, lua_State *L, int function) {
  LiftedBox *box = push_box(L, function);
  *resolver = (Resolver){
      {get_dump, get_upvalue, get_field, get_text_method, get_copy, assume, name_of_upvalue},
      L,
      lua_gettop(L),
      box,
      .subject = NULL};
  Value subject;
  ask_for_value(&resolver->host, answer_subject, NULL, value_nil(), &subject);
  return subject.type == VALUE_OPAQUE ? subject.as.address : NULL;
}

static void close_resolver(Resolver *resolver) {
  lua_State *L = resolver->L;
  buffer_free(&resolver->dump);
  arena_free(&resolver->scratch);
  lua_getiuservalue(L, resolver->box_index, BOX_GUARDS);
  resolver->box->guards = guards_close(L);
  resolver->box->box.is_current = resolver->box->guards == NULL ? NULL : is_current;
  lua_setiuservalue(L, resolver->box_index, BOX_GUARDS);
}

bool resolver_lift(lua_State *L, int function, Role role, bool lua_between_items) {
  char reason[REASON_SIZE] = "not enough memory";
  Resolver resolver;
  const Object *subject = open_resolver(&resolver, L, function);
  resolver.lua_between_items = lua_between_items;
  bool is_lifted = subject != NULL &&
                   lifted_compile(&resolver.box->lifted, &resolver.host, subject, role, reason);
  close_resolver(&resolver);
  if (!is_lifted)
    lua_pushstring(L, reason);
  return is_lifted;
}

void resolver_find_effects(lua_State *L, int function, Effects *effects) {
  Resolver resolver;
  const Object *subject = open_resolver(&resolver, L, function);
  if (subject != NULL)
    effects_find(effects, &resolver.host, subject, &resolver.box->lifted.arena);
  close_resolver(&resolver);
  if (subject == NULL)
    error_raise_no_memory(L);
}
