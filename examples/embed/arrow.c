/*
 * A C program that trades rows with Lua as Arrow streams: it hands over a column of readings, and
 * prints the means that a pipeline makes of them. In a real program a library such as DuckDB or
 * nanoarrow would be at either end.
 *
 *   cc arrow.c $(pkg-config --cflags --libs weir) -o arrow && ./arrow
 */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <weir.h>

static const char script[] = "local weir, readings = require 'weir', ...\n"
                             "return readings:filter(function(r) return r.celsius > -50 end)\n"
                             "  :over({ frame = 2 }, { mean = weir.mean('celsius') })\n"
                             "  :select('mean')\n";

/* A stream of one array, all in static memory. */

static void release_schema(struct ArrowSchema *schema) {
  schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
  array->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
  static struct ArrowSchema column = {.format = "g", .name = "celsius", .release = release_schema};
  static struct ArrowSchema *columns[] = {&column};
  (void)stream;
  *schema = (struct ArrowSchema){"+s", "", .n_children = 1, .children = columns,
                                 .release = release_schema};
  return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
  static const double celsius[] = {18.5, 19.5, -99, 22};
  static const void *buffers[] = {NULL, celsius};
  static struct ArrowArray column = {4, .n_buffers = 2, .buffers = buffers,
                                     .release = release_array};
  static struct ArrowArray *columns[] = {&column};
  *array = (struct ArrowArray){4,
                               .n_buffers = 1,
                               .n_children = 1,
                               .buffers = buffers,
                               .children = columns,
                               .release = stream->private_data == NULL ? release_array : NULL};
  stream->private_data = &column;
  return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
  (void)stream;
  return NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
  stream->release = NULL;
}

static int print_means(struct ArrowArrayStream *means) {
  struct ArrowArray rows;
  int code = 0;
  while ((code = means->get_next(means, &rows)) == 0 && rows.release != NULL) {
    const double *values = rows.children[0]->buffers[1];
    for (int64_t i = 0; i < rows.length; i++)
      printf("%.2f\n", values[i]);
    rows.release(&rows);
  }
  if (code != 0)
    (void)fprintf(stderr, "%s\n", means->get_last_error(means));
  means->release(means);
  return code;
}

int main(void) {
  struct ArrowArrayStream readings = {get_schema, get_next, get_last_error, release_stream, NULL},
                          means;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  weir_preload(L);
  int failed = luaL_loadstring(L, script) || weir_from_arrow(L, &readings) ||
               lua_pcall(L, 1, 1, 0) || weir_to_arrow(L, -1, &means);
  if (failed)
    (void)fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  else
    failed = print_means(&means);
  lua_close(L);
  return failed != 0;
}
