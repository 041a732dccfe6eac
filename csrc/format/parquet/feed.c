#include "format/parquet/feed.h"

#include "base/memory.h"
#include "format/parquet/runs.h"

enum { LEVELS_FOR_A_SLICE = 1 << 16, MOST_LEVELS = 1 << 22, MOST_ROW_BYTES = 128 << 20 };

static bool run_out(Problem *problem) {
  return parquet_damaged(problem, "a column has not as many values as its row group has rows");
}

static Retired *retired_like(Feed *feed, const PageHeader *header) {
  return header->type == PAGE_DICTIONARY ? &feed->dictionaries : &feed->pages;
}

static void retire(Feed *feed, Page *page) {
  Retired *retired = retired_like(feed, &page->header);
  page->retired_at = feed->feeding->cutting;
  page->next_retired = NULL;
  *(retired->first == NULL ? &retired->first : &retired->last->next_retired) = page;
  retired->last = page;
}

static Page *new_page(Feed *feed, PageHeader header) {
  Feeding *feeding = feed->feeding;
  Retired *retired = retired_like(feed, &header);
  Page *page = retired->first;
  if (page != NULL && page->retired_at < feeding->used)
    retired->first = page->next_retired;
  else
    page = memory_zeroed(1, sizeof *page);
  if (page == NULL)
    return NULL;
  page->job.run = page_load;
  page->file = feeding->file;
  page->leaf = feed->leaf;
  page->compression = feed->chunk.compression;
  page->header = header;
  page->next = NULL;
  page->is_submitted = feeding->workers != NULL;
  if (page->is_submitted)
    workers_submit(feeding->workers, &page->job);
  return page;
}

/* Adds the next page with values, if the chunk has one. */
static bool add_page(Feed *feed, Problem *problem) {
  Chunk *chunk = &feed->chunk;
  for (PageHeader header; chunk->value_count > 0;) {
    if (!page_header_read(feed->feeding->file, chunk, &header, &feed->feeding->header, problem))
      return false;
    bool is_dictionary = header.type == PAGE_DICTIONARY;
    if (header.type == PAGE_INDEX || (header.count == 0 && !is_dictionary))
      continue;
    if (is_dictionary ? feed->dictionary != NULL || feed->page != NULL
                      : header.count > chunk->value_count)
      return parquet_damaged(problem, "a column has a page too many");
    Page *page = new_page(feed, header);
    if (page == NULL)
      return problem_no_memory(problem);
    if (is_dictionary) {
      feed->dictionary = page;
      feed->has_checked_dictionary = false;
      continue;
    }
    *(feed->page == NULL ? &feed->page : &feed->last->next) = page;
    feed->last = page;
    chunk->value_count -= header.count;
    break;
  }
  return true;
}

bool feed_start(Feed *feed, const Chunk *chunk, Problem *problem) {
  feed->chunk = *chunk;
  feed->is_ready = false;
  feed->level = feed->value = 0;
  return add_page(feed, problem);
}

static bool await(const Feed *feed, Page *page, Problem *problem) {
  if (page->is_submitted)
    workers_finish(feed->feeding->workers, &page->job);
  else
    page_load(&page->job);
  if (page->problem.code != PROBLEM_NONE)
    *problem = page->problem;
  return page->problem.code == PROBLEM_NONE;
}

/* Moves on to a page with a level left, and has it ready. At the end of the chunk there is none. */
static bool make_ready(Feed *feed, Problem *problem) {
  if (feed->page != NULL && feed->level == feed->page->header.count) {
    retire(feed, feed->page);
    feed->page = feed->page->next;
    feed->level = feed->value = 0;
    feed->is_ready = false;
  }
  Page *page = feed->page;
  if (page == NULL || feed->is_ready)
    return true;
  if (!add_page(feed, problem) ||
      (feed->dictionary != NULL && !feed->has_checked_dictionary &&
       !await(feed, feed->dictionary, problem)) ||
      !await(feed, page, problem))
    return false;
  feed->is_ready = feed->has_checked_dictionary = true;
  page->dictionary = feed->dictionary;
  return page->indices == NULL ||
         (feed->dictionary != NULL && page->greatest_index < feed->dictionary->value_count) ||
         parquet_damaged(problem, "a page refers to what its dictionary lacks");
}

/* A few bytes of indices can stand for any amount of text, which later stages then copy. */
static size_t longest_entry(const Page *page) {
  return page->indices != NULL ? page->dictionary->longest_entry : 0;
}

/* Takes the next entries out of `*room`, and returns how many of them it had room for. */
static uint32_t fit_entries(const Page *page, uint32_t first, uint32_t count, size_t *room) {
  for (uint32_t i = 0; i < count; i++) {
    uint32_t index = numbers_at(page->indices, page->index_size, first + i);
    size_t length = values_at(&page->dictionary->values, index).length;
    if (length > *room)
      return i;
    *room -= length;
  }
  return count;
}

/* As many of the next levels as have no more than `bytes` of entries, but at least one. */
static uint32_t fit_levels(const Feed *feed, uint32_t levels, size_t bytes) {
  uint32_t count = feed->page->value_count - feed->value;
  count = count < levels ? count : levels;
  if ((uint64_t)count * longest_entry(feed->page) <= bytes)
    return levels;
  uint32_t fitting = fit_entries(feed->page, feed->value, count, &bytes);
  return fitting == count ? levels : fitting > 0 ? fitting : 1;
}

bool feed_measure(Feed *feed, size_t bytes, uint32_t *rows, Problem *problem) {
  if (!make_ready(feed, problem))
    return false;
  const Page *page = feed->page;
  if (page == NULL || (page->repetitions != NULL && page->repetitions[feed->level] != 0))
    return run_out(problem);
  uint32_t count = page->header.count - feed->level;
  if (page->repetitions != NULL) {
    uint32_t levels =
        fit_levels(feed, count < LEVELS_FOR_A_SLICE ? count : LEVELS_FOR_A_SLICE, bytes);
    count = (uint32_t)bytes_count(page->repetitions + feed->level, levels, 0);
    count -= count > 1 && (page->next != NULL || feed->level + levels < page->header.count);
  } else {
    count = fit_levels(feed, count < *rows ? count : *rows, bytes);
  }
  *rows = count < *rows ? count : *rows;
  return true;
}

/* How many levels of the page in hand come before the row after so many more have begun. */
static uint32_t count_levels(const Feed *feed, uint32_t *rows) {
  const uint8_t *repetitions = feed->page->repetitions;
  uint32_t end = feed->level;
  if (repetitions == NULL)
    return *rows;
  for (; end < feed->page->header.count && (repetitions[end] != 0 || *rows > 0); end++)
    *rows -= repetitions[end] == 0;
  return end - feed->level;
}

bool feed_cut(Feed *feed, uint32_t rows, Slice *slice, Problem *problem) {
  *slice = (Slice){feed->page, feed->level, feed->value, 0};
  for (size_t room = MOST_ROW_BYTES; feed->page != NULL;) {
    const Page *page = feed->page;
    const uint32_t count = count_levels(feed, &rows), first = feed->value;
    feed->value +=
        page->definitions == NULL
            ? count
            : (uint32_t)bytes_count(page->definitions + feed->level, count, feed->leaf->definition);
    feed->level += count;
    slice->left += count;
    if (slice->left > MOST_LEVELS)
      return problem_set(problem, PROBLEM_LIMIT, "a row has more than %d values in one column",
                         MOST_LEVELS);
    if (page->repetitions != NULL && longest_entry(page) > MOST_ROW_BYTES / MOST_LEVELS &&
        fit_entries(page, first, feed->value - first, &room) < feed->value - first)
      return problem_set(problem, PROBLEM_LIMIT, "a row has more than %d MiB in one column",
                         MOST_ROW_BYTES >> 20);
    if (page->repetitions == NULL || feed->level < page->header.count || page->next == NULL)
      break;
    if (!make_ready(feed, problem))
      return false;
  }
  return true;
}

bool feed_end(Feed *feed, Problem *problem) {
  if (!make_ready(feed, problem))
    return false;
  if (feed->page != NULL)
    return run_out(problem);
  if (feed->dictionary != NULL)
    retire(feed, feed->dictionary);
  feed->dictionary = NULL;
  return true;
}

bool feeding_check(Feeding *feeding, const Chunk *chunk, Problem *problem) {
  Chunk rest = *chunk;
  for (PageHeader header; rest.value_count > 0;) {
    if (!page_header_read(feeding->file, &rest, &header, &feeding->header, problem))
      return false;
    rest.value_count -= header.type == PAGE_DATA || header.type == PAGE_DATA_V2 ? header.count : 0;
  }
  return true;
}

static void free_retired(Retired *retired) {
  while (retired->first != NULL) {
    Page *page = retired->first;
    retired->first = page->next_retired;
    page_free(page);
    memory_free(page);
  }
}

void feed_free(Feed *feed) {
  for (Page *page = feed->page; page != NULL; page = page->next)
    retire(feed, page);
  if (feed->dictionary != NULL)
    retire(feed, feed->dictionary);
  free_retired(&feed->pages);
  free_retired(&feed->dictionaries);
}
