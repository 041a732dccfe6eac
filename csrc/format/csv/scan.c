/*
 * Each kind of byte becomes a mask with a bit for each byte of the block. Counting quotes from the
 * left then tells which bytes are inside quotes, as long as every quote that would open is at a
 * cell's start; one that is not is struck from the mask, and the block is counted again.
 */
#include "format/csv/scan.h"

#include "base/compiler.h"
#include "base/simd_vector.h"
#include "base/word.h"

typedef struct Masks {
  uint64_t quotes, separators, lfs, crs, wide;
} Masks;

/* What scanning needs of a dialect, in a form that stays in registers. */
typedef struct Syntax {
  char separator, quote, escape;
  CsvTrim trim;
} Syntax;

typedef Masks (*Classify)(const char *block, Syntax syntax);

/* What the bytes of a block mean. */
typedef struct Structure {
  uint64_t cell_ends, row_ends, line_ends;
  uint64_t escapes; /* the second of each doubled quote, and what follows an escape */
  uint64_t strays;  /* text right after a closing quote */
} Structure;

static ALWAYS_INLINE Masks classify_by_words(const char *block, Syntax syntax) {
  Masks masks = {0};
  for (unsigned at = 0; at < CSV_BLOCK; at += WORD_BYTES) {
    Word word = word_load(block + at);
    masks.quotes |= (uint64_t)word_bits(word_find(word, syntax.quote)) << at;
    masks.separators |= (uint64_t)word_bits(word_find(word, syntax.separator)) << at;
    masks.lfs |= (uint64_t)word_bits(word_find(word, '\n')) << at;
    masks.crs |= (uint64_t)word_bits(word_find(word, '\r')) << at;
    masks.wide |= word & WORD_OF(0x80);
  }
  return masks;
}

/* Sets each bit that has an odd number of set bits at or below it. */
static ALWAYS_INLINE uint64_t running_parity(uint64_t bits) {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ bits << 32;
}

static ALWAYS_INLINE uint64_t lowest_bit(uint64_t bits) {
  return bits & -bits;
}

static ALWAYS_INLINE uint32_t count_bits(uint64_t bits) {
  return (uint32_t)__builtin_popcountll(bits);
}

static uint64_t find_by_words(const char *block, char byte) {
  uint64_t found = 0;
  for (unsigned at = 0; at < CSV_BLOCK; at += WORD_BYTES)
    found |= (uint64_t)word_bits(word_find(word_load(block + at), byte)) << at;
  return found;
}

/* The bytes that follow an escape which is not itself one of them. */
static ALWAYS_INLINE uint64_t find_escaped(uint64_t escapes, uint64_t *carry) {
  uint64_t escaped = *carry;
  *carry = 0;
  for (escapes &= ~escaped; escapes != 0;) {
    uint64_t escape = lowest_bit(escapes);
    escaped |= escape << 1;
    escapes &= ~(escape | escape << 1);
    *carry = escape >> 63;
  }
  return escaped;
}

static uint64_t find_spaces(const char *block, uint64_t separators) {
  return (find_by_words(block, ' ') | find_by_words(block, '\t')) & ~separators;
}

/* Adds to `starts` the spaces that run on from them, and the byte after each run. */
static ALWAYS_INLINE uint64_t through_spaces(uint64_t starts, uint64_t spaces) {
  return starts | ((spaces + (starts & spaces)) ^ spaces);
}

/* `left` counts the bytes from the block's start to the input's end. */
static ALWAYS_INLINE Structure read_block(Classify classify, Syntax syntax, const char *block,
                                          size_t left, CsvCarry *carry) {
  Masks masks = classify(block, syntax);
  uint64_t valid = left < CSV_BLOCK ? ((uint64_t)1 << left) - 1 : UINT64_MAX;
  uint64_t escaped = 0;
  if (syntax.escape != 0)
    escaped = find_escaped(find_by_words(block, syntax.escape), &carry->after_escape);
  uint64_t spaces = syntax.trim == CSV_TRIM_NONE ? 0 : find_spaces(block, masks.separators) & valid;
  uint64_t last_spaces = syntax.trim == CSV_TRIM_BOTH ? spaces : 0;
  uint64_t lfs = masks.lfs & valid,
           quotes = syntax.quote == 0 ? 0 : masks.quotes & valid & ~escaped;
  uint64_t before_lfs = lfs >> 1 | (uint64_t)(left > CSV_BLOCK && block[CSV_BLOCK] == '\n') << 63;
  uint64_t line_ends = lfs | (masks.crs & valid & ~before_lfs);
  uint64_t breaks = ((masks.separators & valid) | line_ends) & ~escaped;
  uint64_t inside = 0, closing = 0, after_quotes = 0, cell_starts = 0, misplaced = 0;
  do {
    quotes ^= lowest_bit(misplaced);
    inside = running_parity(quotes) ^ -carry->in_quotes;
    closing = quotes & ~inside;
    after_quotes = closing << 1 | carry->after_quotes;
    cell_starts = through_spaces((breaks & ~inside) << 1 | !carry->in_cell, spaces);
    misplaced = quotes & inside & ~(cell_starts | after_quotes);
  } while (misplaced != 0);
  uint64_t after_cells = through_spaces(after_quotes | carry->after_closed_spaces, last_spaces);
  carry->in_quotes = inside >> 63;
  carry->in_cell = ~((breaks & ~inside) | (cell_starts & spaces)) >> 63;
  carry->after_quotes = closing >> 63;
  carry->after_closed_spaces = (after_cells & last_spaces) >> 63;
  return (Structure){.cell_ends = breaks & ~inside,
                     .row_ends = line_ends & breaks & ~inside,
                     .line_ends = line_ends,
                     .escapes = (after_quotes & quotes) | escaped,
                     .strays = after_cells & valid & ~(quotes | breaks | masks.crs | last_spaces)};
}

static ALWAYS_INLINE Syntax syntax_of(const CsvDialect *dialect) {
  return (Syntax){dialect->separator, dialect->quote, dialect->escape, dialect->trim};
}

/* Writes a few marks too many, which is cheaper than a branch that no predictor can learn. */
static ALWAYS_INLINE void write_marks(uint32_t *marks, uint32_t offset, uint64_t bits) {
  enum { AT_ONCE = 12 };
  do {
#pragma GCC unroll 12
    for (int i = 0; i < AT_ONCE; i++, bits &= bits - 1)
      *marks++ = offset + (uint32_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
  } while (bits != 0);
}

/* Whether the first row is still unfinished. It looks only at bytes that are new. */
static bool goes_on(CsvScan *scan, Text input) {
  for (size_t at = scan->known; at < input.length; at += CSV_BLOCK) {
    CsvCarry carry = scan->known_carry;
    size_t left = input.length - at;
    Structure block =
        read_block(classify_by_words, syntax_of(&scan->dialect), input.bytes + at, left, &carry);
    if ((block.row_ends | block.strays) != 0)
      return false;
    if (left > CSV_BLOCK) {
      scan->known = at + CSV_BLOCK;
      scan->known_carry = carry;
    }
  }
  return true;
}

/* The input has run out after `mark`, with this many line ends. */
static CsvStop end_input(CsvScan *scan, Text input, bool last, bool in_quotes, CsvRowEnd end) {
  if (!last || csv_row_start(scan, scan->count) == input.length)
    return CSV_UNFINISHED;
  if (in_quotes)
    return CSV_UNCLOSED;
  BUFFER_ITEMS(&scan->marks, uint32_t)[++end.mark] = (uint32_t)input.length;
  scan->ends[++scan->count] = end;
  return CSV_UNFINISHED;
}

static ALWAYS_INLINE uint32_t *room_for_marks(CsvScan *scan, uint32_t mark) {
  scan->marks.length = (mark + 1) * sizeof(uint32_t);
  return (uint32_t *)(void *)buffer_reserve(&scan->marks, 2 * CSV_BLOCK * sizeof(uint32_t));
}

static ALWAYS_INLINE CsvStop scan_rows(Classify classify, Syntax syntax, CsvScan *scan, Text input,
                                       bool last, uint32_t wanted) {
  enum { MARKS_FOR_A_BATCH = 1 << 15 }; /* keeps a batch of wide rows in the cache */
  CsvCarry carry = {0};
  CsvRowEnd here = {0}, *end = scan->ends;
  uint64_t escapes = 0, wide = 0;
  CsvStop stop = CSV_UNFINISHED;
  for (size_t at = 0; at < input.length && stop == CSV_UNFINISHED; at += CSV_BLOCK) {
    uint32_t *marks = room_for_marks(scan, here.mark);
    if (marks == NULL)
      return CSV_NO_MEMORY;
    Structure block = read_block(classify, syntax, input.bytes + at, input.length - at, &carry);
    uint64_t sound = lowest_bit(block.strays) - 1;
    escapes |= block.escapes;
    wide |= classify(input.bytes + at, syntax).wide;
    write_marks(marks, (uint32_t)at, block.cell_ends & sound);
    for (uint64_t rows = block.row_ends & sound; rows != 0; rows &= rows - 1) {
      uint64_t so_far = rows ^ (rows - 1);
      *++end = (CsvRowEnd){here.mark + count_bits(block.cell_ends & so_far),
                           here.lines + count_bits(block.line_ends & so_far)};
    }
    here.mark += count_bits(block.cell_ends & sound);
    here.lines += count_bits(block.line_ends);
    if (block.strays != 0)
      stop = CSV_STRAY_TEXT;
    else if (end >= scan->ends + wanted || end->mark > MARKS_FOR_A_BATCH)
      stop = CSV_ENOUGH;
    else if (here.mark - end->mark > CSV_MAX_COLUMNS)
      stop = CSV_TOO_WIDE;
  }
  scan->count = (uint32_t)(end - scan->ends);
  scan->faulty_mark = here.mark;
  scan->may_have_escapes = escapes != 0;
  scan->may_have_wide_bytes = wide != 0;
  return stop == CSV_UNFINISHED ? end_input(scan, input, last, carry.in_quotes, here) : stop;
}

#if SIMD_IS_BUILT
SIMD static ALWAYS_INLINE Masks classify_by_vectors(const char *block, Syntax syntax) {
  return (Masks){simd_block_find(block, syntax.quote), simd_block_find(block, syntax.separator),
                 simd_block_find(block, '\n'), simd_block_find(block, '\r'),
                 simd_block_non_ascii(block)};
}

SIMD static CsvStop scan_by_vectors(CsvScan *scan, Text input, bool last, uint32_t wanted) {
  Syntax syntax = syntax_of(&scan->dialect);
  if (syntax.escape != 0 || syntax.trim != CSV_TRIM_NONE)
    return scan_rows(classify_by_vectors, syntax, scan, input, last, wanted);
  /* A copy of the loop, from which the compiler drops what only those two need. */
  return scan_rows(classify_by_vectors, (Syntax){syntax.separator, syntax.quote, 0, CSV_TRIM_NONE},
                   scan, input, last, wanted);
}
#endif

static CsvStop scan_input(CsvScan *scan, Text input, bool last, uint32_t wanted) {
  static const uint32_t before_all = UINT32_MAX;
  buffer_clear(&scan->marks);
  if (!buffer_append(&scan->marks, &before_all, sizeof before_all))
    return CSV_NO_MEMORY;
  if (scan->known > 0 && !last && goes_on(scan, input))
    return CSV_UNFINISHED;
  scan->known = 0;
#if SIMD_IS_BUILT
  if (scan->uses_simd)
    return scan_by_vectors(scan, input, last, wanted);
#endif
  return scan_rows(classify_by_words, syntax_of(&scan->dialect), scan, input, last, wanted);
}

void csv_scan(CsvScan *scan, Text input, bool last, uint32_t wanted) {
  scan->count = 0;
  scan->stop = scan_input(scan, input, last, wanted);
  if (scan->count > wanted) {
    scan->count = wanted;
    scan->stop = CSV_ENOUGH;
  }
  if (scan->count == 0 && scan->stop == CSV_UNFINISHED && scan->known == 0 && !last) {
    scan->known_carry = (CsvCarry){0};
    goes_on(scan, input);
  }
}

bool csv_row_is_blank(const CsvScan *scan, const char *bytes, uint32_t row) {
  size_t end = csv_row_start(scan, row + 1) - 1;
  for (size_t at = csv_row_start(scan, row); at < end; at++) {
    char byte = bytes[at];
    if (byte != scan->dialect.separator && byte != ' ' && byte != '\t' && byte != '\r')
      return false;
  }
  return true;
}
