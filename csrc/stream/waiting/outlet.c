/*
 * outlet: the source at the consumer's end of a queue. `next(node)` returns an item, a parcel or a
 * loan; or nil and the result. With `shares`, other runs get the same items, so rows are copied.
 *
 * After its first call the node may have a `queue` and the line of its `producers`: items are then
 * taken from there directly. With `await()`, which waits for a change, `next` is not called for
 * that either, until the queue is sealed.
 */
#include <lauxlib.h>

#include "stream/run/run.h"
#include "stream/waiting/loan.h"
#include "task/queue.h"
#include "value/row_copy.h"

enum { SLOT_NEXT = SLOT_OWN, SLOT_QUEUE, SLOT_PRODUCERS, SLOT_AWAIT, SLOT_HELD };

typedef struct Outlet {
  Stage stage;
  Queue *queue;
  Line *producers;
  Link lenders;
  bool shares, has_begun, has_await, has_borrowed;
} Outlet;

static void open_outlet(Stage *stage, lua_State *L, int node) {
  ring_init(&((Outlet *)stage)->lenders);
  ((Outlet *)stage)->shares = node_flag(L, node, "shares");
  lua_getfield(L, node, "next");
  stage_keep(stage, L, SLOT_NEXT);
}

/* The loan is at the top. */
static Move give_lent(Outlet *outlet, lua_State *L, const Loan *loan) {
  Stage *stage = &outlet->stage;
  Lender *lender = loan->lender;
  outlet->has_borrowed = true;
  if (lender == NULL)
    return MOVE_AGAIN;
  if (lender->borrower == NULL && !outlet->shares) {
    lua_pushvalue(L, STAGE_RUN);
    lua_setiuservalue(L, -2, LOAN_BORROWING_RUN);
    lender->borrower = stage;
    ring_insert_before(&outlet->lenders, &lender->among_lenders);
  }
  stage_keep(stage, L, SLOT_HELD);
  Move move = stage_give_batch(stage, &lender->lent);
  stage->prepared = lender->prepared;
  return move;
}

/* Hands on what is at the top. */
static Move give(Outlet *outlet, lua_State *L) {
  Stage *stage = &outlet->stage;
  if (lua_type(L, -1) == LUA_TUSERDATA) {
    const Loan *loan = luaL_testudata(L, -1, LOAN_METATABLE);
    if (loan != NULL)
      return give_lent(outlet, L, loan);
    const Parcel *parcel = luaL_testudata(L, -1, PARCEL_METATABLE);
    if (parcel != NULL) {
      lua_getiuservalue(L, -1, PARCEL_FILE);
      stage->run->file = lua_tostring(L, -1);
      stage->run->line = parcel->line;
      stage_keep(stage, L, SLOT_HELD);
      lua_getiuservalue(L, -1, PARCEL_ITEM);
    }
  }
  if (outlet->shares)
    row_copy(L, lua_gettop(L));
  return stage_give_item(stage, L);
}

static void *keep_field(const Stage *stage, lua_State *L, const char *name, int slot) {
  stage_push_field(stage, L, name);
  void *address = lua_touserdata(L, -1);
  stage_keep(stage, L, slot);
  return address;
}

static Move give_returned(Stage *stage, lua_State *L) {
  Outlet *outlet = (Outlet *)stage;
  if (lua_isnil(L, -2))
    return MOVE_END;
  lua_pop(L, 1);
  if (!outlet->has_begun) {
    outlet->has_begun = true;
    outlet->queue = keep_field(stage, L, "queue", SLOT_QUEUE);
    outlet->producers = keep_field(stage, L, "producers", SLOT_PRODUCERS);
    outlet->has_await = stage_push_field(stage, L, "await") != LUA_TNIL && outlet->queue != NULL;
    stage_keep(stage, L, SLOT_AWAIT);
  }
  return give(outlet, L);
}

/* Pushes the next item, unless that is Lua's business: there is none, or a loan begins or ends. */
static bool take_quickly(Outlet *outlet, lua_State *L) {
  if (outlet->queue == NULL || outlet->has_borrowed || queue_count(outlet->queue) == 0)
    return false;
  int queue = lua_gettop(L) + 1;
  stage_push(&outlet->stage, L, SLOT_QUEUE);
  queue_peek(L, queue);
  if (lua_type(L, -1) == LUA_TUSERDATA && luaL_testudata(L, -1, LOAN_METATABLE) != NULL)
    return false;
  queue_remove_oldest(L, queue);
  line_serve_everyone(L, outlet->stage.run->scheduler, outlet->producers);
  return true;
}

static Move pull_outlet(Stage *stage, lua_State *L) {
  Outlet *outlet = (Outlet *)stage;
  if (take_quickly(outlet, L))
    return give(outlet, L);
  if (outlet->has_await && !outlet->has_borrowed && queue_count(outlet->queue) == 0 &&
      !queue_is_sealed(outlet->queue)) {
    line_serve_everyone(L, stage->run->scheduler, outlet->producers);
    stage_push(stage, L, SLOT_AWAIT);
    return stage_call(stage, 0, 0, pull_outlet, stage_fail);
  }
  outlet->has_borrowed = false;
  stage_push(stage, L, SLOT_NEXT);
  stage_push(stage, L, SLOT_NODE);
  return stage_call(stage, 1, 2, give_returned, stage_fail);
}

/* If cleanup was cut short, a lender's threads may still be using the kernels that go next. */
static void release_outlet(Stage *stage) {
  Link *lenders = &((Outlet *)stage)->lenders;
  while (!ring_is_empty(lenders))
    run_abandon(RING_MEMBER(lenders->after, Lender, among_lenders)->stage.run);
}

const StageClass outlet_stage = {.name = "outlet",
                                 .size = sizeof(Outlet),
                                 .open = open_outlet,
                                 .pull = pull_outlet,
                                 .release = release_outlet};
