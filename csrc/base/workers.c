#include "base/workers.h"

#include <signal.h>
#include <uv.h>

#include "base/memory.h"

struct Workers {
  uv_mutex_t lock; /* over the queue, `stopping` and every job's `is_done` */
  uv_cond_t submitted, done;
  Job *first, *last;
  bool stopping;
  Account *account; /* their maker's */
  size_t count;
  uv_thread_t threads[];
};

/* Runs the first job of the queue, and lets go of the lock meanwhile. */
static void run_first(Workers *workers) {
  Job *job = workers->first;
  workers->first = job->next;
  uv_mutex_unlock(&workers->lock);
  job->run(job);
  uv_mutex_lock(&workers->lock);
  job->is_done = true;
  uv_cond_signal(&workers->done);
}

static void work(void *argument) {
  Workers *workers = argument;
  account_enter(workers->account);
  uv_mutex_lock(&workers->lock);
  while (!workers->stopping) {
    if (workers->first != NULL)
      run_first(workers);
    else
      uv_cond_wait(&workers->submitted, &workers->lock);
  }
  uv_mutex_unlock(&workers->lock);
  account_enter(NULL);
}

/* A thread inherits its mask, and signals are for the host's own threads. */
static void start_threads(Workers *workers, size_t count) {
  sigset_t all, before;
  (void)sigfillset(&all);
  (void)pthread_sigmask(SIG_SETMASK, &all, &before);
  while (workers->count < count &&
         uv_thread_create(&workers->threads[workers->count], work, workers) == 0)
    workers->count++;
  (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

Workers *workers_new(size_t count) {
  Workers *workers = memory_zeroed(1, sizeof *workers + count * sizeof *workers->threads);
  /* On Linux these hold no resources, so a failure leaves nothing to destroy. */
  if (workers == NULL || uv_mutex_init(&workers->lock) != 0 ||
      uv_cond_init(&workers->submitted) != 0 || uv_cond_init(&workers->done) != 0) {
    memory_free(workers);
    return NULL;
  }
  workers->account = account_entered();
  start_threads(workers, count);
  return workers;
}

void workers_submit(Workers *workers, Job *job) {
  job->next = NULL;
  job->is_done = false;
  uv_mutex_lock(&workers->lock);
  *(workers->first == NULL ? &workers->first : &workers->last->next) = job;
  workers->last = job;
  uv_mutex_unlock(&workers->lock);
  uv_cond_signal(&workers->submitted);
}

bool workers_is_done(Workers *workers, const Job *job) {
  uv_mutex_lock(&workers->lock);
  bool is_done = job->is_done;
  uv_mutex_unlock(&workers->lock);
  return is_done;
}

void workers_finish(Workers *workers, Job *job) {
  uv_mutex_lock(&workers->lock);
  while (!job->is_done) {
    if (workers->first != NULL)
      run_first(workers);
    else
      uv_cond_wait(&workers->done, &workers->lock);
  }
  uv_mutex_unlock(&workers->lock);
}

void workers_free(Workers *workers) {
  if (workers == NULL)
    return;
  uv_mutex_lock(&workers->lock);
  workers->stopping = true;
  uv_mutex_unlock(&workers->lock);
  uv_cond_broadcast(&workers->submitted);
  for (size_t i = 0; i < workers->count; i++)
    (void)uv_thread_join(&workers->threads[i]);
  uv_cond_destroy(&workers->done);
  uv_cond_destroy(&workers->submitted);
  uv_mutex_destroy(&workers->lock);
  memory_free(workers);
}
