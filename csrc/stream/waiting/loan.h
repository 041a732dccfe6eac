/*
 * What passes through a queue from one run to another, beside plain items.
 *
 * A *loan* stands for a batch, which is not copied: the lending run stands still until the loan has
 * been given back. lua/weir/concurrent/lending.lua sees to that. A *parcel* is an item with its
 * place.
 */
#ifndef WEIR_STREAM_WAITING_LOAN_H
#define WEIR_STREAM_WAITING_LOAN_H

#include "stream/run/stage.h"
#include "task/ring.h"

#define LOAN_METATABLE "weir.private.Loan"
#define PARCEL_METATABLE "weir.private.Parcel"

/* Each of the two runs keeps the other from being collected first. */
enum { LOAN_LENDING_RUN = 1, LOAN_BORROWING_RUN };

typedef struct Lender Lender;

/* One serves for all the batches of a run. */
typedef struct Loan {
  Lender *lender;      /* NULL once its run has closed */
  lua_Integer warm_up; /* the items that are still to go one by one */
} Loan;

/* The last stage of the lending run. */
struct Lender {
  Stage stage;
  Loan *loan;
  Batch lent;
  const Prepared *prepared;
  Stage *borrower;    /* whose consumer's errands the threads of this run do, if any */
  Link among_lenders; /* of that borrower */
};

enum { PARCEL_ITEM = 1, PARCEL_FILE };

typedef struct Parcel {
  int64_t line;
} Parcel;

extern const StageClass lender_stage, outlet_stage, feeder_stage;

/* Adds `new_loan(warm_up)` to the table at the top. `loan:refuse()` makes all later items go one by
 * one. */
void loan_register(lua_State *L);

#endif
