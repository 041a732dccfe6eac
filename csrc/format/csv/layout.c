/*
 * Each of the first rows is split at every separator that is possible, and the guesses go by what
 * the cells then look like. They look no further than they must, since the rows of a live input are
 * waiting.
 */
#include "format/csv/layout.h"

#include "base/date.h"
#include "format/decoder.h"

enum {
  CANDIDATES = sizeof CSV_USUAL_SEPARATORS - 1,
  LONGEST_TITLE = 12,
  LOOKED_AT = 32, /* cells of a row */
};

/* Those from LOOK_NUMBER on are values, and seldom names. */
typedef enum Look { LOOK_EMPTY, LOOK_LOWER, LOOK_WORD, LOOK_NUMBER, LOOK_TIME, LOOK_ADDRESS } Look;

/* A row as one separator splits it. */
typedef struct Split {
  uint32_t width;  /* 0 if its quotes make no sense that way */
  uint32_t extent; /* the cells before its padding */
  uint32_t filled; /* those of them that are not empty */
  uint32_t spaced; /* those after the first that begin with a space, as after a comma in prose */
  uint32_t loose;  /* those before the last that end in one */
  bool has_number;
  bool has_bare_quote;
  bool opens_with_words; /* the first cell that is not empty has several */
  uint8_t looks[LOOKED_AT];
  size_t length;
  int64_t lines;
} Split;

typedef struct Place {
  size_t offset;
  int64_t lines;
} Place;

typedef struct Row {
  Place place;
  Split splits[CANDIDATES];
  int best; /* of the splits: the likeliest, unless the row above agrees with another */
  bool follows_blank;
  bool has_space;
} Row;

typedef struct Search {
  const CsvOptions *options;
  CsvScan *scan;
  Text input;
  bool last;
  char candidates[CANDIDATES + 1];
  Place next;
  int64_t blank_rows;
  Problem *problem;
} Search;

/* Cells */

static bool starts_with_year(Text cell) {
  size_t digits = 0;
  while (digits < cell.length && is_digit(cell.bytes[digits]))
    digits++;
  return digits == 4 && (cell.length == 4 || !is_one_of(cell.bytes[4], ".,")) &&
         (text_starts_with(cell, text_of("19")) || text_starts_with(cell, text_of("20")));
}

static Look look_of(Text cell) {
  enum { LONGEST_SIGN = 3 }; /* of a currency, in UTF-8 */
  size_t digits = 0, letters = 0, wide = 0;
  bool is_address = false;
  for (size_t i = 0; i < cell.length; i++) {
    char byte = cell.bytes[i];
    digits += is_digit(byte);
    letters += (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
    wide += (unsigned char)byte >= 0x80;
    is_address |= (byte == '@' && i > 0 && cell.bytes[i - 1] != ' ') ||
                  text_starts_with(text_after(cell, i), text_of("://"));
  }
  ParsedDate parsed;
  if (cell.length == 0 || is_address)
    return is_address ? LOOK_ADDRESS : LOOK_EMPTY;
  if (starts_with_year(cell) || (digits > 0 && date_parse(cell, &parsed) != DATE_MALFORMED))
    return LOOK_TIME;
  if (digits > 0 && letters == 0 && wide <= LONGEST_SIGN)
    return LOOK_NUMBER;
  return cell.bytes[0] >= 'a' && cell.bytes[0] <= 'z' ? LOOK_LOWER : LOOK_WORD;
}

static bool is_name(Look look) {
  return look == LOOK_LOWER || look == LOOK_WORD;
}

/* `""` pads only a row whose first cell is quoted too, as it is where all cells are. */
static Split measure(const CsvScan *scan, Text rest) {
  const CsvDialect *dialect = &scan->dialect;
  size_t end = csv_row_start(scan, 1);
  Split split = {.width = csv_row_width(scan, 0),
                 .length = end < rest.length ? end : rest.length,
                 .lines = scan->ends[1].lines};
  bool quotes_all = false;
  for (uint32_t i = 0; i < split.width; i++) {
    Text raw = csv_raw_cell(rest.bytes, csv_marks(scan) + i), written = csv_trim(dialect, raw);
    Text cell = cell_trim(csv_unquote(dialect, written, NULL));
    bool is_quoted = csv_is_quoted(dialect, written);
    quotes_all = i == 0 ? is_quoted : quotes_all;
    if (i < LOOKED_AT)
      split.looks[i] = (uint8_t)look_of(cell);
    if (cell.length == 0 && (!is_quoted || (quotes_all && written.length == 2)))
      continue;
    if (split.extent == 0)
      split.opens_with_words = memchr(cell.bytes, ' ', cell.length) != NULL;
    split.extent = i + 1;
    split.filled++;
    split.spaced += i > 0 && raw.bytes[0] == ' ';
    split.loose += i + 1 < split.width && raw.bytes[raw.length - 1] == ' ';
    split.has_number |= cell.length > 0 && is_digit(cell.bytes[0]);
    split.has_bare_quote |= !is_quoted && memchr(cell.bytes, dialect->quote, cell.length) != NULL;
  }
  return split;
}

/* Rows */

static Text rest_of(const Search *search) {
  return text_after(search->input, search->next.offset);
}

static const Split *split_of(const Row *row) {
  return &row->splits[row->best];
}

/* Passes a line of this length. False if it has not ended. */
static bool pass_line(Search *search, size_t length) {
  Text rest = rest_of(search);
  if (length >= rest.length || (rest.bytes[length] != '\n' && rest.bytes[length] != '\r'))
    return false;
  bool is_cr = rest.bytes[length] == '\r';
  if (is_cr && length + 1 == rest.length && !search->last)
    return false;
  length += is_cr && length + 1 < rest.length && rest.bytes[length + 1] == '\n';
  search->next = (Place){search->next.offset + length + 1, search->next.lines + 1};
  return true;
}

static bool keeps_first_blank(const Search *search) {
  return search->options->table.keeps_blank && !search->options->table.has_header;
}

static bool pass_blank_line(Search *search) {
  Text rest = rest_of(search);
  size_t at = 0;
  bool has_cells = false;
  for (; at < rest.length; at++) {
    bool is_separator = is_one_of(rest.bytes[at], search->candidates);
    if (!is_separator && rest.bytes[at] != ' ' && rest.bytes[at] != '\t')
      break;
    has_cells |= is_separator;
  }
  if ((has_cells && keeps_first_blank(search)) || !pass_line(search, at))
    return false;
  search->blank_rows += has_cells;
  return true;
}

static void pass_hint(Search *search) {
  Text line = {search->input.bytes, decoder_find_line_end(search->input, 0)};
  char hint = csv_read_hint(line);
  if (hint != 0 && pass_line(search, line.length) && search->options->dialect.separator == 0) {
    search->candidates[0] = hint;
    search->candidates[1] = '\0';
  }
}

/* A quote within a cell is more likely one that another separator would open a cell with. */
static bool is_likelier(const Split *one, const Split *other) {
  if (one->width > 1 && other->width > 1 && one->has_bare_quote != other->has_bare_quote)
    return other->has_bare_quote;
  return one->width > other->width;
}

/* Reads the next row that is not blank. At the end of the file that is LAYOUT_MORE too. */
static LayoutStatus read_row(Search *search, Row *row) {
  *row = (Row){0};
  while (pass_blank_line(search))
    row->follows_blank = true;
  row->place = search->next;
  Text rest = rest_of(search);
  CsvScan *scan = search->scan;
  for (int i = 0; search->candidates[i] != '\0'; i++) {
    scan->dialect.separator = search->candidates[i];
    scan->known = 0;
    csv_scan(scan, rest, search->last, 1);
    scan->known = 0;
    if (scan->stop == CSV_NO_MEMORY) {
      problem_no_memory(search->problem);
      return LAYOUT_FAILED;
    }
    if (scan->count == 0 && scan->stop == CSV_UNFINISHED)
      return LAYOUT_MORE;
    row->splits[i] = scan->count > 0 ? measure(scan, rest) : (Split){0};
    row->best = is_likelier(&row->splits[i], split_of(row)) ? i : row->best;
  }
  /* Where no other separator splits the row, one that finds a fault in it is the one. */
  for (int i = 0; split_of(row)->width == 1 && search->candidates[i] != '\0'; i++)
    row->best = row->splits[i].width == 0 ? i : row->best;
  const Split *best = split_of(row);
  bool is_blank = best->width > 0 && best->extent == 0 && !keeps_first_blank(search) &&
                  memchr(rest.bytes, scan->dialect.quote, best->length) == NULL;
  if (is_blank && best->length == rest.length)
    return LAYOUT_MORE; /* it has not ended */
  row->has_space = memchr(rest.bytes, ' ', best->length) != NULL;
  search->next = (Place){search->next.offset + best->length, search->next.lines + best->lines};
  return LAYOUT_FOUND;
}

/* Reads the row under `row`, and stays where it is. At the end of the file, it has no cells. */
static LayoutStatus peek_under(Search search, const Row *row, Row *under) {
  search.next = (Place){row->place.offset + split_of(row)->length, 0};
  LayoutStatus status = read_row(&search, under);
  if (status != LAYOUT_MORE || !search.last)
    return status;
  *under = (Row){0};
  return LAYOUT_FOUND;
}

/* Titles */

typedef struct Title {
  Row lines[LONGEST_TITLE];
  int count;
} Title;

typedef enum Verdict { VERDICT_NO, VERDICT_DOUBT, VERDICT_YES } Verdict;

static bool is_prose(const Split *split) {
  return split->spaced + 1 >= split->extent;
}

static bool is_padded(const Split *split) {
  return split->width > split->extent;
}

/* Whether `upper` has the form of a line of the title over `header`. */
static bool is_narrower(const Row *upper, const Row *header) {
  const Split *above = &upper->splits[header->best], *below = split_of(header);
  if (above->width == 0 || below->extent < 2)
    return false;
  if (is_padded(above) && above->extent > 0)
    return above->extent == 1 || 2 * above->extent <= below->extent;
  bool is_sentence = above->spaced > 0 && below->spaced == 0 && is_prose(above);
  return above->extent == 1 || (is_sentence && !below->has_number) ||
         (header->follows_blank && above->extent < below->extent && !below->has_number);
}

/* As a title has that puts a date or a page number at its far end. */
static bool has_gaps(const Split *split) {
  return split->looks[0] != LOOK_EMPTY && split->filled < split->extent;
}

static bool is_spread(const Row *upper, const Row *header) {
  const Split *above = &upper->splits[header->best], *below = split_of(header);
  return header->follows_blank && has_gaps(above) && above->filled < below->filled;
}

/* Whether a header might still come after these two rows. */
static bool may_both_be_titles(const Row *upper, const Row *lower) {
  const Split *above = split_of(upper), *below = split_of(lower);
  if (above->width == 0 || below->width == 0)
    return false;
  return (above->width >= 2 * above->extent && below->width >= 2 * below->extent) ||
         (has_gaps(above) && below->extent == 1) ||
         (is_prose(above) && is_prose(below) && (upper->has_space || lower->has_space));
}

/* A name stands over no value of its own kind. Of values, only years and dates are names. */
static Verdict looks_like_header(const Split *row, const Split *under) {
  uint32_t times = 0;
  for (uint32_t i = 0; i < LOOKED_AT; i++) {
    Look look = row->looks[i];
    if (look == LOOK_NUMBER || look == LOOK_ADDRESS || (look == LOOK_TIME && i == 0))
      return VERDICT_NO;
    times += look == LOOK_TIME && under->looks[i] != LOOK_TIME;
    if (look == LOOK_TIME && under->looks[i] == LOOK_TIME && times == 0 && i + 1 >= row->extent)
      return VERDICT_NO;
  }
  return times == 1 && row->extent == 2 ? VERDICT_DOUBT : VERDICT_YES;
}

/* Whether the row under a header shows it to be one: by a value, or by another look throughout. */
static bool stands_out(const Split *header, const Split *under) {
  bool all_differ = true;
  for (uint32_t i = 0; i < LOOKED_AT && i < header->extent; i++) {
    Look above = header->looks[i], below = under->looks[i];
    if (above != LOOK_EMPTY && above != below && below >= LOOK_NUMBER)
      return true;
    all_differ = all_differ && is_name(below) && above != below;
  }
  return all_differ;
}

static bool open_alike(const Split *one, const Split *other) {
  return other->width == 0 ||
         (one->looks[0] == other->looks[0] && one->opens_with_words == other->opens_with_words);
}

/* Names are mostly all capitalised, or all not. */
static bool is_in_one_case(const Split *row) {
  return memchr(row->looks, LOOK_LOWER, LOOKED_AT) == NULL ||
         memchr(row->looks, LOOK_WORD, LOOKED_AT) == NULL;
}

/* Padded lines may as well be a header with nameless columns, and rows that leave those empty. */
static Verdict judge_padded(const Title *title, const Row *row, const Row *next) {
  const Split *top = &title->lines[0].splits[row->best], *header = split_of(row);
  const Split *bottom = &title->lines[title->count - 1].splits[row->best];
  const Split *under = &next->splits[row->best];
  bool is_lower = top->looks[0] == LOOK_LOWER, is_wide = header->extent > 2;
  bool is_phrase = top->opens_with_words && !is_lower && !open_alike(top, header);
  bool is_set_off = row->follows_blank && !next->follows_blank;
  Verdict as_header = looks_like_header(header, under);
  if (as_header == VERDICT_NO && is_phrase && header->looks[0] < LOOK_NUMBER)
    return is_set_off ? VERDICT_YES : is_wide ? VERDICT_DOUBT : VERDICT_NO;
  if (as_header == VERDICT_NO)
    return VERDICT_NO;
  int signs = stands_out(header, under) + is_set_off;
  if (is_phrase)
    return signs > 0 || (is_in_one_case(header) && under->extent != 1) ? VERDICT_YES
                                                                       : VERDICT_DOUBT;
  if (!open_alike(bottom, header) || !open_alike(bottom, under))
    return signs > 0 || under->width == 0 ? as_header : VERDICT_DOUBT;
  /* The lines look like cells of the first column, so it takes more to pass them over. */
  if (is_lower)
    return signs > 0 && as_header == VERDICT_YES ? VERDICT_DOUBT : VERDICT_NO;
  if (signs > 1 || (signs > 0 && (is_wide || (title->count == 1 && is_in_one_case(header)))))
    return as_header;
  return signs == 0 && title->count > 1 && !is_wide ? VERDICT_NO : VERDICT_DOUBT;
}

/* A line with gaps may as well be a header with nameless columns, so every sign is needed. */
static Verdict judge_spread(const Row *row, const Row *next) {
  const Split *header = split_of(row), *under = &next->splits[row->best];
  return next->follows_blank || !stands_out(header, under) ? VERDICT_NO
                                                           : looks_like_header(header, under);
}

/* Lines that nothing pads may as well be a file of one column, or of a few with spaces. */
static Verdict judge_bare(const Title *title, const Row *row, const Row *next) {
  const Split *top = &title->lines[0].splits[row->best], *header = split_of(row);
  const Split *under = &next->splits[row->best];
  bool is_wider = top->width < header->width;
  bool goes_on = under->width == 0 ? header->spaced == 0 : under->width > 1;
  if (row->follows_blank && goes_on && (is_wider || title->count == 1 || stands_out(header, under)))
    return VERDICT_YES;
  const Split *own = split_of(&title->lines[0]);
  return own->width < header->width && is_prose(own) ? VERDICT_DOUBT : VERDICT_NO;
}

static bool is_typed_column(const Search *search, const Row *row) {
  Text line = {search->input.bytes + row->place.offset, split_of(row)->length};
  line = cell_trim(line);
  while (line.length > 0 && line.bytes[line.length - 1] == search->candidates[row->best])
    line.length--;
  for (uint32_t i = 0; i < search->options->table.typings.count; i++) {
    Value column = search->options->table.typings.items[i].column;
    if (column.type == VALUE_TEXT && text_equal_in_any_case(value_as_text(column), line))
      return true;
  }
  return false;
}

static LayoutStatus refuse_title(const Search *search, const Row *header, bool has_padding) {
  long long above = (long long)header->place.lines + search->options->table.skip;
  if (has_padding)
    problem_set(search->problem, PROBLEM_USAGE,
                "this line may be the header, or a title over line %lld; if it is a title, set "
                "skip = %lld, and if not, set title = false",
                above + 1, above);
  else
    problem_set(search->problem, PROBLEM_USAGE,
                "line %lld has %u fields, and this one has fewer; if it is a title, set skip = "
                "%lld, and if the file has one column, set another separator",
                above + 1, split_of(header)->width, above);
  return LAYOUT_FAILED;
}

/* A row is split as the first one is, if it can be: its cells may hold any other separator. */
static void follow_first(const Row *first, Row *row) {
  for (int i = 0; i < CANDIDATES; i++) {
    const Split *above = &first->splits[i];
    bool is_sentence = above->spaced > 0 && row->splits[i].spaced == 0 && row->follows_blank;
    bool agrees_already = first->splits[row->best].width == split_of(row)->width;
    if (above->width > 1 && above->width == row->splits[i].width && !is_sentence && !agrees_already)
      row->best = i;
  }
}

/* Replaces `*header`, the first row, with a later one if that stands under a title. */
static LayoutStatus pass_title(Search *search, Row *header) {
  Title title = {{*header}, 1};
  for (Row row, next; title.count < LONGEST_TITLE; title.lines[title.count++] = row) {
    LayoutStatus status = read_row(search, &row);
    if (status != LAYOUT_FOUND)
      return status == LAYOUT_MORE && search->last ? LAYOUT_FOUND : status;
    follow_first(header, &row);
    bool has_form = true, has_padding = true, is_any_spread = false;
    for (int i = 0; i < title.count; i++) {
      bool is_narrow = is_narrower(&title.lines[i], &row);
      has_form = has_form && (is_narrow || is_spread(&title.lines[i], &row));
      is_any_spread = is_any_spread || !is_narrow;
      has_padding = has_padding && is_padded(&title.lines[i].splits[row.best]);
    }
    status = has_form ? peek_under(*search, &row, &next) : LAYOUT_FOUND;
    if (status != LAYOUT_FOUND)
      return status;
    Verdict verdict = !has_form ? VERDICT_NO
                      : is_any_spread
                          ? judge_spread(&row, &next)
                          : (has_padding ? judge_padded : judge_bare)(&title, &row, &next);
    if (verdict == VERDICT_DOUBT)
      return refuse_title(search, &row, has_padding);
    if (verdict == VERDICT_YES)
      *header = row;
    if (verdict == VERDICT_YES || !may_both_be_titles(&title.lines[title.count - 1], &row))
      break;
  }
  return LAYOUT_FOUND;
}

/* The separator */

static LayoutStatus refuse_separators(const Search *search, int one, int other) {
  problem_set(search->problem, PROBLEM_USAGE, "the separator could be %s or %s; set separator",
              text_excerpt((Text){&search->candidates[one], 1}).string,
              text_excerpt((Text){&search->candidates[other], 1}).string);
  return LAYOUT_FAILED;
}

static bool is_better(const Split *one, const Split *other) {
  if (one->has_bare_quote != other->has_bare_quote)
    return other->has_bare_quote;
  return one->width - 1 >= 2 * (other->width - 1);
}

/* Only where several separators split the first row does the next one have to tell. */
static LayoutStatus choose_separator(Search *search, Row *first) {
  Value names = search->options->table.names;
  int splitting = 0, choice = -1;
  for (int i = 0; i < CANDIDATES; i++)
    splitting += first->splits[i].width > 1;
  Row next = {0};
  LayoutStatus status =
      splitting < 2 || names.length > 0 ? LAYOUT_FOUND : peek_under(*search, first, &next);
  if (splitting < 2 || status != LAYOUT_FOUND)
    return status;
  bool agrees[CANDIDATES];
  for (int i = 0; i < CANDIDATES; i++) {
    const Split *own = &first->splits[i];
    uint32_t width = names.length > 0             ? names.length
                     : split_of(&next)->width > 0 ? next.splits[i].width
                                                  : own->width;
    agrees[i] = width > 1 && (width == own->width || width == own->extent);
    if (agrees[i] && (choice < 0 || is_better(own, &first->splits[choice])))
      choice = i;
  }
  for (int i = 0; i < CANDIDATES; i++) {
    if (agrees[i] && i != choice && !is_better(&first->splits[choice], &first->splits[i]))
      return refuse_separators(search, choice, i);
  }
  first->best = choice < 0 ? first->best : choice;
  return LAYOUT_FOUND;
}

/* Spaces */

static CsvTrim find_trim(const Split *header) {
  if (header->extent < 2 || header->spaced + 1 < header->extent)
    return CSV_TRIM_NONE;
  return header->loose > 0 ? CSV_TRIM_BOTH : CSV_TRIM_FRONT;
}

static void list_candidates(Search *search) {
  const CsvDialect *given = &search->options->dialect;
  char *end = search->candidates;
  *end = given->separator;
  for (const char *usual = CSV_USUAL_SEPARATORS; given->separator == 0 && *usual != '\0'; usual++) {
    if (*usual != given->quote && *usual != given->escape)
      *end++ = *usual;
  }
}

static LayoutStatus find_layout(const CsvOptions *options, CsvScan *scan, Text input, bool last,
                                Layout *layout, Problem *problem) {
  Search search = {
      .options = options, .scan = scan, .input = input, .last = last, .problem = problem};
  scan->dialect = options->dialect;
  if (options->finds_trim) /* so that a quote after a space is seen to be one */
    scan->dialect.trim = CSV_TRIM_BOTH;
  list_candidates(&search);
  pass_hint(&search);
  Row first;
  LayoutStatus status = read_row(&search, &first);
  size_t top = first.place.offset;
  int64_t blank_rows = options->table.has_header ? 0 : search.blank_rows;
  if (status == LAYOUT_FOUND && options->table.finds_title && !is_typed_column(&search, &first))
    status = pass_title(&search, &first);
  if (options->table.names.length == 1)
    first.best = 0;
  else if (status == LAYOUT_FOUND)
    status = choose_separator(&search, &first);
  const Split *split = split_of(&first);
  *layout = (Layout){.offset = first.place.offset,
                     .lines = first.place.lines,
                     .title = {input.bytes + top, first.place.offset - top},
                     .blank_rows = blank_rows,
                     .cells = split->extent,
                     .is_spaced = split->spaced > 0,
                     .padding = options->table.has_header ? split->width - split->extent : 0};
  scan->dialect.separator = search.candidates[first.best];
  scan->dialect.trim = options->finds_trim ? find_trim(split) : options->dialect.trim;
  return status;
}

LayoutStatus csv_find_layout(const CsvOptions *options, CsvScan *scan, Text input, bool last,
                             Layout *layout, Problem *problem) {
  LayoutStatus status = find_layout(options, scan, input, last, layout, problem);
  if (status != LAYOUT_FOUND || !options->doubts_separator || layout->cells > 1)
    return status;
  CsvOptions any = *options;
  CsvDialect given = scan->dialect;
  Layout other;
  any.dialect.separator = 0;
  status = find_layout(&any, scan, input, last, &other, problem);
  if (status == LAYOUT_FOUND && other.cells > 1 && !other.is_spaced)
    *layout = other;
  else
    scan->dialect = given;
  return status == LAYOUT_MORE && !last ? LAYOUT_MORE : LAYOUT_FOUND;
}
