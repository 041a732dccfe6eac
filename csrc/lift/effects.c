/*
 * A forward data-flow analysis. Each register has the set of tracked tables that it may hold. Any
 * use of one that is not known to be harmless lets it *escape*.
 */
#include "lift/effects.h"

#include <stdio.h>

#include "batch/compare.h"
#include "lift/blocks.h"

enum { MOST_SITES = 28, DEEPEST_HELPER = 4, MOST_STEPS = 1 << 17 };

/* What a register may hold, beside constants. A constructor's tables have the bit of its site. */
typedef uint32_t Holds;
#define HOLDS_ITEM ((Holds)1 << MOST_SITES)
#define HOLDS_CELL (HOLDS_ITEM << 1) /* what was in a field of the item */
#define HOLDS_OTHER (HOLDS_ITEM << 2)
#define TRACKED (HOLDS_CELL - 1)

/* How a value was found from outside: an upvalue, or a field of another such value. */
typedef struct Source {
  const struct Source *holder; /* NULL for an upvalue */
  uint32_t upvalue;
  Value key;
} Source;

typedef struct Register {
  Holds holds;
  const Source *source; /* NULL if not known */
} Register;

typedef struct State {
  Register *registers; /* NULL until a path has arrived */
  Holds open;          /* any of the values in an open span */
  bool has_called; /* code may have run that was not looked at, and may have replaced a helper */
} State;

typedef struct Code {
  const Object *function;
  Bytecode bytecode;
  Blocks blocks;
  Source *sources; /* two for each instruction */
  struct Code *next;
} Code;

typedef struct Analysis {
  Effects *effects;
  Host *host;
  Arena *arena, scratch;
  Code *codes;
  const Instruction *sites[MOST_SITES];
  Keys *site_keys[MOST_SITES];
  uint32_t site_count, steps;
  Holds escaped;
  Keys assigned, relied_on; /* names outside: that it assigns to, and that lead to its helpers */
  bool assigns_any_field, relies_on_field;
  bool follows_all;   /* also the calls that do not get the item, which takes more guards */
  bool misses_helper; /* it was not followed, because of an earlier call */
  int64_t line;
} Analysis;

typedef struct Walk {
  Analysis *analysis;
  const Code *code;
  int depth;
  State state;
  const Instruction *first_in_block;
  Holds first_results, results;
  bool has_called; /* at some return */
} Walk;

static void escape(Analysis *analysis, Holds holds, const char *how, const char *name) {
  char *obstacle = analysis->effects->obstacle;
  if ((holds & HOLDS_ITEM) != 0 && obstacle[0] == '\0') {
    int used = analysis->line > 0 ? sprintf(obstacle, "line %lld: ", (long long)analysis->line) : 0;
    (void)snprintf(obstacle + used, OBSTACLE_SIZE - (size_t)used, "%s%s", how, name);
  }
  analysis->escaped |= holds & TRACKED;
}

static void give_up(Analysis *analysis, const char *why) {
  escape(analysis, TRACKED, why, "");
  analysis->effects->returns_other = true;
}

bool keys_have(const Keys *keys, Value key) {
  for (uint32_t i = 0; i < keys->count; i++) {
    if (value_equal(keys->keys[i], key))
      return true;
  }
  return false;
}

/* False if there is no room. */
static bool add_key(Keys *keys, Value key, Arena *arena) {
  if (keys_have(keys, key))
    return true;
  if (keys->count == MOST_KEYS || !value_copy(&key, arena))
    return false;
  keys->keys[keys->count++] = key;
  return true;
}

static const Code *code_of(Analysis *analysis, const Object *function) {
  Code *code = analysis->codes;
  while (code != NULL && code->function != function)
    code = code->next;
  if (code != NULL)
    return code;
  Arena *arena = &analysis->scratch;
  Text dump;
  code = function->kind == OBJECT_FUNCTION ? ARENA_NEW(arena, Code, 1) : NULL;
  if (code == NULL || !analysis->host->dump(analysis->host, function, &dump) ||
      !bytecode_read(dump, arena, &code->bytecode) || code->bytecode.length > MOST_STEPS / 4 ||
      !blocks_find(&code->bytecode, arena, &code->blocks) ||
      (code->sources = ARENA_NEW(arena, Source, 2 * (size_t)code->bytecode.length)) == NULL)
    return NULL;
  code->function = function;
  code->next = analysis->codes;
  return analysis->codes = code;
}

/* Registers */

static Holds holds_of(const Walk *walk, Operand operand) {
  return operand.kind == OPERAND_REGISTER  ? walk->state.registers[operand.number].holds
         : operand.kind == OPERAND_UPVALUE ? HOLDS_OTHER
                                           : 0;
}

static Holds holds_of_span(const Walk *walk, const Instruction *instruction) {
  Span span = instruction_fixed_reads(instruction);
  Holds holds = instruction->reads.count == SPAN_OPEN ? walk->state.open : 0;
  for (uint32_t i = 0; i < span.count; i++)
    holds |= walk->state.registers[span.first + i].holds;
  return holds;
}

/* An inner function may read or write a register that it captures at any time. */
static void set_register(const Walk *walk, uint32_t number, Register value) {
  if (register_set_has(&walk->code->blocks.captured, number)) {
    escape(walk->analysis, value.holds, "uses the row in an inner function", "");
    value = (Register){value.holds | HOLDS_OTHER, NULL};
  }
  walk->state.registers[number] = value;
}

static void set_results(Walk *walk, const Instruction *instruction, Holds holds) {
  if (instruction->target.kind == OPERAND_REGISTER)
    set_register(walk, instruction->target.number, (Register){holds, NULL});
  if (instruction->writes.count == SPAN_OPEN)
    walk->state.open = holds;
  for (uint32_t i = 0; instruction->writes.count != SPAN_OPEN && i < instruction->writes.count; i++)
    set_register(walk, instruction->writes.first + i, (Register){holds, NULL});
}

static const Source *source_of_a(const Walk *walk, const Instruction *instruction) {
  if (instruction->a.kind != OPERAND_UPVALUE)
    return instruction->a.kind == OPERAND_REGISTER
               ? walk->state.registers[instruction->a.number].source
               : NULL;
  Source *source = &walk->code->sources[2 * (instruction - walk->code->bytecode.code)];
  *source = (Source){.upvalue = instruction->a.number};
  return source;
}

static Value upvalue_name(const Walk *walk, uint32_t number) {
  Host *host = walk->analysis->host;
  return value_text(text_of(host->upvalue_name(host, walk->code->function, number)));
}

/* Instructions */

static void move(const Walk *walk, const Instruction *instruction) {
  Holds holds = holds_of(walk, instruction->a);
  if (instruction->target.kind == OPERAND_REGISTER) {
    set_register(walk, instruction->target.number,
                 (Register){holds, source_of_a(walk, instruction)});
    return;
  }
  Value name = upvalue_name(walk, instruction->target.number);
  escape(walk->analysis, holds, "keeps the row in ", name.as.bytes);
  if (!add_key(&walk->analysis->assigned, name, &walk->analysis->scratch))
    give_up(walk->analysis, "the function is too long");
}

/* Lua loads a long name into a register first. */
static Value constant_key(const Walk *walk, const Instruction *instruction) {
  Operand key = instruction->b;
  for (const Instruction *at = instruction; key.kind == OPERAND_REGISTER;) {
    if (at == walk->first_in_block || (--at)->writes.count > 0 ||
        register_set_has(&walk->code->blocks.captured, key.number))
      return value_nil();
    if (at->target.kind == OPERAND_REGISTER && at->target.number == key.number)
      key = at->verb == VERB_MOVE && at->a.kind == OPERAND_CONSTANT ? at->a : (Operand){0};
  }
  bool is_name = key.constant.type == VALUE_TEXT || key.constant.type == VALUE_INTEGER;
  return key.kind == OPERAND_CONSTANT && is_name ? key.constant : value_nil();
}

static void use_field(Analysis *analysis, Holds table, Keys *keys, Value key) {
  if (key.type == VALUE_NIL)
    escape(analysis, table & HOLDS_ITEM, "computes the name of a field", "");
  else if ((table & HOLDS_ITEM) != 0 && !add_key(keys, key, analysis->arena))
    escape(analysis, HOLDS_ITEM, "uses too many fields", "");
}

static const Source *source_of_field(const Walk *walk, const Instruction *instruction, Value key) {
  const Source *holder = key.type == VALUE_NIL ? NULL : source_of_a(walk, instruction);
  Source *source = &walk->code->sources[2 * (instruction - walk->code->bytecode.code) + 1];
  *source = (Source){holder, 0, key};
  return holder != NULL && holder != source ? source : NULL;
}

static void get(Walk *walk, const Instruction *instruction) {
  Holds table = holds_of(walk, instruction->a);
  Value key = constant_key(walk, instruction);
  escape(walk->analysis, holds_of(walk, instruction->b), "uses the row as a key", "");
  use_field(walk->analysis, table, &walk->analysis->effects->reads, key);
  set_register(walk, instruction->target.number,
               (Register){table == HOLDS_ITEM ? HOLDS_CELL : HOLDS_OTHER,
                          source_of_field(walk, instruction, key)});
}

static void set(const Walk *walk, const Instruction *instruction) {
  Analysis *analysis = walk->analysis;
  Holds table = holds_of(walk, instruction->a);
  Value key = constant_key(walk, instruction);
  escape(analysis, holds_of(walk, instruction->b) | holds_of(walk, instruction->c),
         "puts the row in a table", "");
  use_field(analysis, table, &analysis->effects->writes, key);
  for (uint32_t site = 0; site < analysis->site_count; site++) {
    if ((table >> site & 1) != 0 &&
        (key.type != VALUE_TEXT || !add_key(analysis->site_keys[site], key, &analysis->scratch)))
      analysis->escaped |= (Holds)1 << site;
  }
  if ((table & ~TRACKED) != 0 &&
      (key.type == VALUE_NIL || !add_key(&analysis->assigned, key, &analysis->scratch)))
    analysis->assigns_any_field = true;
}

static Holds new_table(Analysis *analysis, const Instruction *constructor) {
  uint32_t site = 0;
  while (site < analysis->site_count && analysis->sites[site] != constructor)
    site++;
  if (site == analysis->site_count) {
    Keys *keys = site < MOST_SITES ? ARENA_NEW(&analysis->scratch, Keys, 1) : NULL;
    if (keys == NULL)
      return HOLDS_OTHER;
    keys->count = 0;
    analysis->site_keys[site] = keys;
    analysis->sites[analysis->site_count++] = constructor;
  }
  return (Holds)1 << site;
}

/* NULL if it is not there, or not to be had without running Lua code. */
static const Object *find_object(const Walk *walk, const Source *source, int links) {
  Analysis *analysis = walk->analysis;
  Host *host = analysis->host;
  Value value = value_nil();
  if (source == NULL || links == 0)
    return NULL;
  if (source->key.type == VALUE_NIL) {
    host->upvalue(host, walk->code->function, source->upvalue, &value);
  } else {
    const Object *holder = find_object(walk, source->holder, links - 1);
    analysis->relies_on_field = true;
    if (holder != NULL && holder->kind == OBJECT_TABLE)
      host->field(host, holder, source->key, &value);
  }
  Value name = source->key.type == VALUE_NIL ? upvalue_name(walk, source->upvalue) : source->key;
  return value.type == VALUE_OPAQUE && add_key(&analysis->relied_on, name, &analysis->scratch)
             ? value.as.address
             : NULL;
}

static bool walk_function(Walk *walk, const Register *arguments, uint32_t count, Holds more);

/* False unless the function is a helper that can be followed. */
static bool follow_call(Walk *walk, const Instruction *instruction, const Object *helper) {
  Walk inner = {walk->analysis, .depth = walk->depth + 1};
  Span arguments = instruction_fixed_reads(instruction);
  if (helper == NULL || walk->state.has_called || inner.depth > DEEPEST_HELPER ||
      (inner.code = code_of(walk->analysis, helper)) == NULL ||
      !walk_function(&inner, walk->state.registers + arguments.first, arguments.count,
                     instruction->reads.count == SPAN_OPEN ? walk->state.open : 0))
    return false;
  walk->state.has_called = inner.has_called;
  set_results(walk, instruction, inner.results);
  return true;
}

static void call(Walk *walk, const Instruction *instruction) {
  enum { MOST_LINKS = 4 };
  Register function = walk->state.registers[instruction->a.number];
  Holds arguments = holds_of_span(walk, instruction);
  bool gets_item = (arguments & HOLDS_ITEM) != 0;
  const Object *helper = gets_item || (walk->analysis->follows_all && !walk->state.has_called)
                             ? find_object(walk, function.source, MOST_LINKS)
                             : NULL;
  if (follow_call(walk, instruction, helper))
    return;
  walk->analysis->misses_helper |=
      helper != NULL && helper->kind == OBJECT_FUNCTION && walk->state.has_called;
  escape(walk->analysis, function.holds | arguments, "hands the row to ",
         helper != NULL ? helper->name : "a function");
  bool is_pure = helper != NULL && helper->is_pure;
  bool has_only_cells = (((is_pure ? 0 : function.holds) | arguments) & ~HOLDS_CELL) == 0;
  walk->state.has_called |= !is_pure && !has_only_cells;
  set_results(walk, instruction,
              has_only_cells && !walk->state.has_called ? HOLDS_CELL : HOLDS_OTHER);
}

static void leave(Walk *walk, const Instruction *instruction) {
  Span fixed = instruction_fixed_reads(instruction);
  Holds all = holds_of_span(walk, instruction);
  walk->first_results |= fixed.count > 0 ? walk->state.registers[fixed.first].holds : all;
  walk->results |= all;
  walk->has_called |= walk->state.has_called;
}

static void use_as_value(Walk *walk, const Instruction *instruction) {
  Holds inputs = holds_of(walk, instruction->a) | holds_of(walk, instruction->b) |
                 holds_of(walk, instruction->c) | holds_of_span(walk, instruction);
  bool is_only_tested =
      instruction->operation == OPERATOR_IS_TRUE || instruction->operation == OPERATOR_NOT ||
      (instruction->operation == OPERATOR_IS_EQUAL && instruction->b.kind == OPERAND_CONSTANT);
  bool is_from_outside = instruction->verb == VERB_CLOSURE || instruction->verb == VERB_VARARG ||
                         (inputs & ~HOLDS_CELL) != 0;
  if (!is_only_tested)
    escape(walk->analysis, inputs, "uses the row as a value", "");
  walk->state.has_called |= instruction->verb == VERB_ITERATE && is_from_outside;
  set_results(walk, instruction, is_from_outside ? HOLDS_OTHER : inputs);
}

static void find_method(Walk *walk, const Instruction *instruction) {
  const Source *source = source_of_field(walk, instruction, constant_key(walk, instruction));
  use_as_value(walk, instruction);
  walk->state.registers[instruction->writes.first].source = source;
}

static void step(Walk *walk, const Instruction *instruction) {
  switch (instruction->verb) {
  case VERB_MOVE:
    move(walk, instruction);
    break;
  case VERB_GET:
    get(walk, instruction);
    break;
  case VERB_SET:
    set(walk, instruction);
    break;
  case VERB_NEW_TABLE:
    set_results(walk, instruction, new_table(walk->analysis, instruction));
    break;
  case VERB_METHOD:
    find_method(walk, instruction);
    break;
  case VERB_CALL:
    call(walk, instruction);
    break;
  case VERB_RETURN:
    leave(walk, instruction);
    break;
  default:
    use_as_value(walk, instruction);
  }
}

/* Blocks */

/* Adds the state in hand to a block's, and says whether that has changed. */
static bool flow_into(const Walk *walk, State *state, Register *room) {
  uint32_t count = walk->code->bytecode.registers;
  bool has_changed = state->registers == NULL || (walk->state.has_called && !state->has_called);
  if (state->registers == NULL)
    state->registers = memcpy(room, walk->state.registers, count * sizeof *room);
  state->has_called |= walk->state.has_called;
  for (uint32_t i = 0; i < count; i++) {
    Register old = state->registers[i], other = walk->state.registers[i];
    state->registers[i] =
        (Register){old.holds | other.holds, old.source == other.source ? old.source : NULL};
    has_changed |=
        state->registers[i].holds != old.holds || state->registers[i].source != old.source;
  }
  return has_changed;
}

static void walk_block(Walk *walk, const Block *block, const State *start) {
  const Bytecode *bytecode = &walk->code->bytecode;
  memcpy(walk->state.registers, start->registers, bytecode->registers * sizeof(Register));
  walk->state.has_called = start->has_called;
  walk->first_in_block = &bytecode->code[block->first];
  for (uint32_t at = block->first; at < block->end; at++) {
    walk->analysis->line = walk->depth == 0 ? bytecode->code[at].line : walk->analysis->line;
    walk->analysis->steps++;
    step(walk, &bytecode->code[at]);
  }
}

static void take_arguments(Walk *walk, const Register *arguments, uint32_t count, Holds more) {
  const Bytecode *bytecode = &walk->code->bytecode;
  for (uint32_t i = 0; i < bytecode->registers; i++) {
    Holds holds = i >= bytecode->parameters ? 0 : i < count ? arguments[i].holds : more;
    set_register(walk, i, (Register){holds, NULL});
  }
  for (uint32_t i = bytecode->parameters; i < count; i++)
    more |= arguments[i].holds;
  if (bytecode->is_vararg)
    escape(walk->analysis, more, "takes the row among `...`", "");
}

/* `more` is for any arguments after these. False if that is too much work, or without memory. */
static bool walk_function(Walk *walk, const Register *arguments, uint32_t count, Holds more) {
  Analysis *analysis = walk->analysis;
  const Blocks *blocks = &walk->code->blocks;
  size_t width = walk->code->bytecode.registers, size = (blocks->count + 1) * width;
  analysis->steps += (uint32_t)(size / 16);
  if (analysis->steps > MOST_STEPS)
    return false;
  State *states = ARENA_NEW(&analysis->scratch, State, blocks->count);
  Register *room = ARENA_NEW(&analysis->scratch, Register, size);
  if (states == NULL || room == NULL)
    return false;
  memset(states, 0, blocks->count * sizeof *states);
  walk->state.registers = room + blocks->count * width;
  take_arguments(walk, arguments, count, more);
  for (bool has_changed = flow_into(walk, &states[0], room); has_changed;) {
    has_changed = false;
    for (uint32_t i = 0; i < blocks->count && analysis->steps <= MOST_STEPS; i++) {
      if (states[i].registers == NULL)
        continue;
      walk_block(walk, &blocks->blocks[i], &states[i]);
      const uint32_t targets[] = {blocks->blocks[i].next, blocks->blocks[i].jump};
      for (int j = 0; j < 2; j++) {
        if (targets[j] != NO_BLOCK &&
            flow_into(walk, &states[targets[j]], room + targets[j] * width))
          has_changed |= targets[j] <= i;
      }
    }
  }
  return analysis->steps <= MOST_STEPS;
}

/* The summary */

static void check_helpers(Analysis *analysis) {
  bool may_replace = analysis->assigns_any_field && analysis->relies_on_field;
  for (uint32_t i = 0; i < analysis->relied_on.count; i++)
    may_replace = may_replace || keys_have(&analysis->assigned, analysis->relied_on.keys[i]);
  if (may_replace)
    give_up(analysis, "may replace a helper that gets the row");
}

/* In a row two spellings may be one column, and only the data can tell. */
static void check_spellings(Analysis *analysis, const Keys *others) {
  const Keys *writes = &analysis->effects->writes;
  for (const Value *a = writes->keys; a < writes->keys + writes->count; a++) {
    for (const Value *b = others->keys; b < others->keys + others->count; b++) {
      if (a->type == VALUE_TEXT && b->type == VALUE_TEXT && !value_equal(*a, *b) &&
          text_equal_in_any_case(value_as_text(*a), value_as_text(*b)))
        escape(analysis, HOLDS_ITEM, "has two spellings of ",
               text_excerpt(value_as_text(*a)).string);
    }
  }
}

static void describe_result(Analysis *analysis, Holds result) {
  Effects *effects = analysis->effects;
  effects->returns_item = (result & HOLDS_ITEM) != 0;
  effects->returns_other |= (result & ~TRACKED) != 0;
  for (uint32_t site = 0; site < analysis->site_count; site++) {
    const Keys *keys = analysis->site_keys[site];
    if ((result >> site & 1) == 0)
      continue;
    bool is_record = (analysis->escaped >> site & 1) == 0;
    for (uint32_t i = 0; is_record && i < keys->count; i++)
      is_record = add_key(&effects->record, keys->keys[i], analysis->arena);
    effects->returns_record |= is_record;
    effects->returns_kept |= !is_record;
  }
  sort_by_leading_value(effects->record.keys, effects->record.count, sizeof(Value));
}

/* Says whether it has missed a helper. */
static bool analyse(Effects *effects, Host *host, const Object *function, Arena *arena,
                    bool follows_all) {
  *effects = (Effects){0};
  Analysis analysis = {effects, host, arena, .follows_all = follows_all};
  Walk walk = {&analysis, code_of(&analysis, function), .depth = 0};
  bool is_walked = walk.code != NULL && walk_function(&walk, &(Register){HOLDS_ITEM, NULL}, 1, 0);
  analysis.line = 0;
  if (!is_walked)
    give_up(&analysis, function->kind == OBJECT_FUNCTION ? "the function is too long"
                                                         : "the function is not written in Lua");
  check_helpers(&analysis);
  check_spellings(&analysis, &effects->reads);
  check_spellings(&analysis, &effects->writes);
  describe_result(&analysis, walk.first_results);
  arena_free(&analysis.scratch);
  return analysis.misses_helper;
}

void effects_find(Effects *effects, Host *host, const Object *function, Arena *arena) {
  if (!analyse(effects, host, function, arena, false))
    return;
  Effects thorough;
  analyse(&thorough, host, function, arena, true);
  if (thorough.obstacle[0] == '\0')
    *effects = thorough;
}
