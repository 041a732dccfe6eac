/*
 * A few threads that run jobs in the order given. Only the thread that made them calls these
 * functions, and it runs jobs too instead of waiting, so they are done even if no thread starts.
 */
#ifndef WEIR_BASE_WORKERS_H
#define WEIR_BASE_WORKERS_H

#include <stdbool.h>
#include <stddef.h>

/* The first member of the owner's struct. */
typedef struct Job {
  void (*run)(struct Job *);
  /* the workers' own */
  struct Job *next;
  bool is_done;
} Job;

typedef struct Workers Workers;

/* Starts up to `count` threads, which receive no signals. NULL without memory. */
Workers *workers_new(size_t count);

/* The job belongs to the workers until it is finished or they are freed. */
void workers_submit(Workers *workers, Job *job);

bool workers_is_done(Workers *workers, const Job *job);

/* Returns once the job has been run. */
void workers_finish(Workers *workers, Job *job);

/* Drops the jobs that have not begun, waits for the others, and ends the threads. Takes NULL. */
void workers_free(Workers *workers);

#endif
