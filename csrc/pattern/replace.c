/* gsub with a string. */
#include "base/number.h"
#include "pattern/items.h"
#include "pattern/scan.h"

enum { WHOLE_MATCH = -1, NO_CAPTURE = -2 };

/* Literal bytes, and then a capture. */
typedef struct Part {
  Text literal;
  int capture;
} Part;

struct Replacement {
  Part *parts;
  size_t part_count;
  /* Whether each byte of `set`, or each run of them, just becomes one byte or none. */
  bool maps_bytes, maps_runs;
  ByteSet set;
};

static bool read_parts(Replacement *replacement, Text source, const Pattern *pattern,
                       char *literals) {
  Part *part = replacement->parts;
  *part = (Part){{literals, 0}, NO_CAPTURE};
  for (size_t at = 0; at < source.length; at++) {
    bool is_escape = source.bytes[at] == '%';
    if (is_escape && ++at == source.length)
      return false;
    char byte = source.bytes[at];
    if (!is_escape || byte == '%') {
      *literals++ = byte;
      part->literal.length++;
      continue;
    }
    part->capture = byte == '1' && pattern->capture_count == 0 ? WHOLE_MATCH : byte - '1';
    if (!is_digit(byte) || part->capture >= (int)pattern->capture_count)
      return false;
    *++part = (Part){{literals, 0}, NO_CAPTURE};
  }
  bool ends_in_capture = part > replacement->parts && part->literal.length == 0;
  replacement->part_count = (size_t)(part - replacement->parts) + !ends_in_capture;
  return true;
}

static void plan_mapping(Replacement *replacement, const Pattern *pattern) {
  const Item *first = pattern->items;
  const Item *last = first + pattern->item_count - 1;
  const Part *part = replacement->parts;
  if (part->capture != NO_CAPTURE || part->literal.length > 1 || pattern->is_anchored ||
      pattern->shortest != 1 || last->operation != ITEM_ACCEPT)
    return;
  bool is_one_class = pattern->item_count == 2 && first->least == 1;
  replacement->maps_runs = is_one_class && first->operation == ITEM_RUN;
  replacement->maps_bytes = first == last || (is_one_class && first->operation == ITEM_COUNTED);
  replacement->set = byte_set_complement(pattern->passed);
}

const Replacement *replacement_compile(Text source, const Pattern *pattern, Arena *arena) {
  size_t most_parts = 1;
  for (size_t at = 0; at < source.length; at++)
    most_parts += source.bytes[at] == '%';
  Replacement *replacement = ARENA_NEW(arena, Replacement, 1);
  Part *parts = ARENA_NEW(arena, Part, most_parts);
  char *literals = arena_alloc(arena, source.length + WINDOW);
  if (replacement == NULL || parts == NULL || literals == NULL)
    return NULL;
  memset(literals, 0, source.length + WINDOW);
  *replacement = (Replacement){.parts = parts};
  if (!read_parts(replacement, source, pattern, literals))
    return NULL;
  plan_mapping(replacement, pattern);
  return replacement;
}

/* The result so far. While it is one piece of the subject, it has no room and stands on that. */
typedef struct Result {
  Text text;
  char *room; /* the arena's newest piece: `capacity` bytes, and a window more */
  size_t capacity;
  Text subject;
  Arena *arena;
  int64_t *fuel;
} Result;

static bool grow(Result *result, size_t extra) {
  size_t capacity = 2 * (result->text.length + extra) + result->subject.length;
  *result->fuel -= (int64_t)((result->text.length + extra) / WINDOW);
  char *room = *result->fuel >= 0 ? arena_alloc(result->arena, capacity + WINDOW) : NULL;
  if (room == NULL)
    return false;
  if (result->text.length > 0)
    memcpy(room, result->text.bytes, result->text.length);
  result->text.bytes = result->room = room;
  result->capacity = capacity;
  return true;
}

/* `readable` bytes may be read at the piece's start. To copy a whole window needs no call. */
static ALWAYS_INLINE bool append(Result *result, Text piece, size_t readable) {
  if (piece.length == 0)
    return true;
  bool fits = result->room != NULL && result->text.length + piece.length <= result->capacity;
  if (!fits && !grow(result, piece.length))
    return false;
  char *end = result->room + result->text.length;
  if (piece.length <= WINDOW && readable >= WINDOW)
    memcpy(end, piece.bytes, WINDOW);
  else
    memcpy(end, piece.bytes, piece.length);
  result->text.length += piece.length;
  return true;
}

static ALWAYS_INLINE bool append_subject(Result *result, size_t start, size_t end) {
  if (start == end)
    return true;
  Text piece = {result->subject.bytes + start, end - start};
  if (result->text.length > 0)
    return append(result, piece, result->subject.length - start);
  result->text = piece;
  return true;
}

static bool append_position(Result *result, size_t offset) {
  char digits[NUMBER_TEXT_SIZE];
  return append(result, (Text){digits, number_format_integer((int64_t)offset + 1, digits)}, 0);
}

static ALWAYS_INLINE bool append_part(Result *result, const Part *part, const Pattern *pattern,
                                      const Match *match) {
  if (!append(result, part->literal, WINDOW))
    return false;
  if (part->capture == NO_CAPTURE)
    return true;
  if (part->capture == WHOLE_MATCH)
    return append_subject(result, match->whole.start, match->whole.end);
  Extent extent = match->captures[part->capture];
  return pattern->captures[part->capture].is_position
             ? append_position(result, extent.start)
             : append_subject(result, extent.start, extent.end);
}

static bool replace_matches(const Pattern *pattern, const Replacement *replacement, int64_t most,
                            Result *result, int64_t *count) {
  size_t from = 0;
  if (pattern->is_anchored && most > 1)
    most = 1;
  for (size_t last_end = PATTERN_NO_END; *count < most; ++*count) {
    Match match;
    Search search = pattern_search(pattern, result->subject, from, last_end, &match, result->fuel);
    if (search == SEARCH_FAILED)
      break;
    *result->fuel -= (int64_t)(replacement->part_count / WINDOW);
    if (search == SEARCH_GAVE_UP || *result->fuel < 0 ||
        !append_subject(result, from, match.whole.start))
      return false;
    for (size_t i = 0; i < replacement->part_count; i++) {
      if (!append_part(result, &replacement->parts[i], pattern, &match))
        return false;
    }
    from = last_end = match.whole.end;
  }
  return append_subject(result, from, result->subject.length);
}

#if SIMD_IS_BUILT

/* Writes the `kept` bytes of a word, with `filler` in place of the `replaced`. Returns their end.
 */
SIMD static inline char *write_word(char *to, Word word, Word filler, uint32_t replaced,
                                    uint32_t kept) {
  word ^= (word ^ filler) & simd_spread_mask((uint8_t)replaced);
  word = simd_compress(word, (uint8_t)kept);
  memcpy(to, &word, sizeof word);
  return to + __builtin_popcount(kept & 0xFF);
}

/* Replaces a window at a time, with no branch on what the bytes are. */
SIMD __attribute__((flatten)) static bool map_bytes_simd(const Replacement *replacement,
                                                         Result *result, int64_t *count) {
  SimdVector spare;
  Scanner scanner = scanner_for_simd(result->subject, &spare, 0);
  char *room = arena_alloc(result->arena, scanner.length + WINDOW);
  if (room == NULL)
    return false;
  Text literal = replacement->parts->literal;
  Word filler = WORD_OF(literal.bytes[0]);
  uint32_t in_runs = replacement->maps_runs ? UINT32_MAX : 0;
  uint32_t filled = literal.length > 0 ? UINT32_MAX : 0;
  uint32_t run_goes_on = 0;
  int64_t matches = 0;
  char *to = room;
  for (size_t at = 0; at < scanner.length; at += WINDOW) {
    size_t start = at < scanner.last_window ? at : scanner.last_window;
    size_t width = scanner.length < WINDOW ? scanner.length : WINDOW;
    uint32_t unseen = (UINT32_MAX << (at - start)) & ((1U << width) - 1);
    const char *window = scanner.bytes + start;
    uint32_t outsiders = window_outsiders(window, &replacement->set) & unseen;
    uint32_t members = outsiders ^ unseen;
    uint32_t starts = members & ~((members << 1 | run_goes_on << (at - start)) & in_runs);
    uint32_t kept = outsiders | (starts & filled);
    to = write_word(to, word_load(window), filler, starts, kept);
    to = write_word(to, word_load(window + WORD_BYTES), filler, starts >> 8, kept >> 8);
    run_goes_on = members >> (WINDOW - 1);
    matches += __builtin_popcount(starts);
  }
  *result->fuel -= (int64_t)(scanner.length / WINDOW);
  *count = matches;
  arena_trim(result->arena, room, matches > 0 ? (size_t)(to - room) : 0);
  result->text = matches > 0 ? (Text){room, (size_t)(to - room)} : result->subject;
  return true;
}

#endif

static bool replace(const Pattern *pattern, const Replacement *replacement, int64_t most,
                    Result *result, int64_t *count) {
#if SIMD_IS_BUILT
  if (pattern->uses_simd && (replacement->maps_bytes || replacement->maps_runs) &&
      most >= (int64_t)result->subject.length)
    return map_bytes_simd(replacement, result, count);
#endif
  return replace_matches(pattern, replacement, most, result, count);
}

bool pattern_replace(const Pattern *pattern, const Replacement *replacement, Text subject,
                     int64_t most, Arena *arena, Text *result, int64_t *count, int64_t *fuel) {
  Result made = {{subject.bytes, 0}, .subject = subject, .arena = arena, .fuel = fuel};
  *count = 0;
  if (!replace(pattern, replacement, most, &made, count))
    return false;
  if (made.room != NULL)
    arena_trim(arena, made.room, made.text.length);
  *result = made.text;
  return true;
}
