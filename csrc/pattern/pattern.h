/*
 * Lua 5.4's patterns, with the classes of the C locale. A pattern is compiled once, is never
 * changed after, and may then be used on any thread. No function reads past its subject.
 *
 * Work is paid for in fuel: about one for each failed attempt, and one for each 16 bytes of a long
 * scan or of output. So a pattern that would backtrack for years gives up instead.
 */
#ifndef WEIR_PATTERN_PATTERN_H
#define WEIR_PATTERN_PATTERN_H

#include "base/arena.h"
#include "base/text.h"

#include <stdint.h>

enum { PATTERN_MOST_CAPTURES = 32 };

#define PATTERN_NO_END SIZE_MAX

typedef struct Pattern Pattern;
typedef struct Replacement Replacement;

/* Offsets from 0, the end one past the last byte. A position capture uses `start`. */
typedef struct Extent {
  uint32_t start, end;
} Extent;

typedef struct Match {
  Extent whole, captures[PATTERN_MOST_CAPTURES];
} Match;

typedef enum Search { SEARCH_FOUND, SEARCH_FAILED, SEARCH_GAVE_UP } Search;

/*
 * `may_anchor` is false for gmatch, where a first `^` is plain text. The pattern does not stand on
 * `source`. NULL if it is malformed anywhere, could pass Lua's limit on depth, has more than 255
 * classes, or memory ran out.
 */
const Pattern *pattern_compile(Text source, bool may_anchor, Arena *arena);

/* The pattern that matches just these bytes. */
const Pattern *pattern_compile_plain(Text source, Arena *arena);

/* string.find takes a pattern without them as plain text. */
bool pattern_has_specials(Text source);

uint32_t pattern_capture_count(const Pattern *pattern);

/* Captures are numbered from 0. */
bool pattern_capture_is_position(const Pattern *pattern, uint32_t number);

bool pattern_is_anchored(const Pattern *pattern);

/*
 * Finds the first match that starts at or after `from`, or only at `from` if the pattern is
 * anchored. Passes over one that ends at `last_end`, as gmatch and gsub do. Gives up when the fuel
 * runs out, and on a subject of 4 GiB.
 */
Search pattern_search(const Pattern *pattern, Text subject, size_t from, size_t last_end,
                      Match *match, int64_t *fuel);

/* It does not stand on `source`. NULL if it is malformed for this pattern, or memory ran out. */
const Replacement *replacement_compile(Text source, const Pattern *pattern, Arena *arena);

/*
 * gsub with a string, for the first `most` matches. The result stands on the arena or on the
 * subject. False if fuel or memory ran out.
 */
bool pattern_replace(const Pattern *pattern, const Replacement *replacement, Text subject,
                     int64_t most, Arena *arena, Text *result, int64_t *count, int64_t *fuel);

#endif
