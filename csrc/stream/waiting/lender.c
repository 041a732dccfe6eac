/* lender: `loan`. It gives that in place of a batch, and a parcel in place of an item from a file.
 */
#include <lauxlib.h>

#include "stream/run/run.h"
#include "stream/waiting/loan.h"

enum { SLOT_LOAN = SLOT_OWN };

/* Until batches are lent, other tasks run between two items, which lifted steps must notice. */
static void open_lender(Stage *stage, lua_State *L, int node) {
  Lender *lender = (Lender *)stage;
  ring_init(&lender->among_lenders);
  lua_getfield(L, node, "loan");
  lender->loan = lua_touserdata(L, -1);
  lender->loan->lender = lender;
  stage->run->careful |= lender->loan->warm_up > 0;
  lua_pushvalue(L, STAGE_RUN);
  lua_setiuservalue(L, -2, LOAN_LENDING_RUN);
  stage_keep(stage, L, SLOT_LOAN);
}

static Move take_item(Stage *stage, lua_State *L) {
  Loan *loan = ((Lender *)stage)->loan;
  if (loan->warm_up > 0 && --loan->warm_up == 0)
    stage->run->careful = false;
  if (stage->run->file == NULL)
    return MOVE_ITEM;
  *(Parcel *)lua_newuserdatauv(L, sizeof(Parcel), PARCEL_FILE) = (Parcel){stage->run->line};
  lua_pushvalue(L, STAGE_ITEM);
  lua_setiuservalue(L, -2, PARCEL_ITEM);
  lua_pushstring(L, stage->run->file);
  lua_setiuservalue(L, -2, PARCEL_FILE);
  luaL_setmetatable(L, PARCEL_METATABLE);
  return stage_give_item(stage, L);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Lender *lender = (Lender *)stage;
  bool may_refer_to_lua = stage->run->references.links.length > 0; /* by places in this run */
  if (lender->loan->warm_up > 0 || batch->selection.count == 1 || may_refer_to_lua) {
    stage_unpack_first(stage, L, batch);
    return take_item(stage, L);
  }
  lender->lent = *batch;
  lender->prepared = stage_take_prepared(stage);
  stage_push(stage, L, SLOT_LOAN);
  return stage_give_item(stage, L);
}

static void name_errands(const Stage *stage, Errands *errands) {
  const Lender *lender = (const Lender *)stage;
  if (lender->borrower != NULL)
    stage_ask_errands(lender->borrower, errands);
}

static void release_lender(Stage *stage) {
  Lender *lender = (Lender *)stage;
  ring_leave(&lender->among_lenders);
  lender->loan->lender = NULL;
}

const StageClass lender_stage = {.name = "lender",
                                 .size = sizeof(Lender),
                                 .open = open_lender,
                                 .item = take_item,
                                 .batch = take_batch,
                                 .name_errands = name_errands,
                                 .release = release_lender};

static int refuse(lua_State *L) {
  ((Loan *)lua_touserdata(L, 1))->warm_up = LUA_MAXINTEGER;
  return 0;
}

static int new_loan(lua_State *L) {
  Loan loan = {.warm_up = luaL_checkinteger(L, 1)};
  *(Loan *)lua_newuserdatauv(L, sizeof loan, LOAN_BORROWING_RUN) = loan;
  luaL_setmetatable(L, LOAN_METATABLE);
  return 1;
}

void loan_register(lua_State *L) {
  static const luaL_Reg methods[] = {{"refuse", refuse}, {NULL, NULL}};
  luaL_newmetatable(L, PARCEL_METATABLE);
  luaL_newmetatable(L, LOAN_METATABLE);
  luaL_newlib(L, methods);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 2);
  lua_pushcfunction(L, new_loan);
  lua_setfield(L, -2, "new_loan");
}
