/*
 * Each of the first rows is split at every separator that is possible. The separator is the one
 * that splits the header and the row under it alike. Rows above the header are a title if they are
 * narrower than it and either a blank row follows them or empty cells pad them. It looks no further
 * than it must, since the rows of a live input are waiting.
 */
#include "format/csv/layout.h"

static const char SEPARATORS[] = ",;\t|";
enum { CANDIDATES = sizeof SEPARATORS - 1, LONGEST_TITLE = 12 };

/* A row as one separator splits it. */
typedef struct Split {
  uint32_t width;  /* 0 if its quotes make no sense that way */
  uint32_t extent; /* the cells up to the last that is not empty */
  uint32_t spaced; /* the cells that begin with a space, as after a comma in prose */
  bool has_number;
  size_t length;
  int64_t lines;
} Split;

typedef struct Row {
  Layout place;
  Split splits[CANDIDATES];
  int widest;
  bool follows_blank;
  bool has_space;
} Row;

typedef struct Search {
  const CsvOptions *options;
  CsvScan *scan;
  Text input;
  bool last;
  char candidates[CANDIDATES + 1];
  Layout next;
  Problem *problem;
} Search;

static Text rest_of(const Search *search) {
  return (Text){search->input.bytes + search->next.offset,
                search->input.length - search->next.offset};
}

/* Passes a line that holds only these bytes. False if it holds others, or has not ended. */
static bool pass_line_of(Search *search, const char *bytes, size_t from) {
  Text rest = rest_of(search);
  size_t at = from;
  while (at < rest.length && is_one_of(rest.bytes[at], bytes))
    at++;
  if (at >= rest.length || (rest.bytes[at] != '\n' && rest.bytes[at] != '\r'))
    return false;
  if (rest.bytes[at] == '\r' && at + 1 == rest.length && !search->last)
    return false;
  at += rest.bytes[at] == '\r' && at + 1 < rest.length && rest.bytes[at + 1] == '\n';
  search->next = (Layout){search->next.offset + at + 1, search->next.lines + 1};
  return true;
}

/* Excel's way to name the separator: a first line such as "sep=;". */
static void pass_hint(Search *search) {
  Text rest = rest_of(search);
  size_t length = strlen("sep=");
  if (rest.length <= length || memcmp(rest.bytes, "sep=", length) != 0)
    return;
  char hint = rest.bytes[length];
  if (is_one_of(hint, SEPARATORS) && pass_line_of(search, ",;\t|", length) &&
      search->options->separator == 0) {
    search->candidates[0] = hint;
    search->candidates[1] = '\0';
  }
}

static Split measure(const CsvScan *scan, Text rest) {
  size_t end = csv_row_start(scan, 1);
  Split split = {.width = csv_row_width(scan, 0),
                 .length = end < rest.length ? end : rest.length,
                 .lines = scan->ends[1].lines};
  for (uint32_t i = 0; i < split.width; i++) {
    Text raw = csv_raw_cell(rest.bytes, csv_marks(scan) + i);
    Text cell = cell_trim(csv_is_quoted(raw) ? csv_unquote(raw, NULL) : raw);
    if (cell.length > 0) {
      split.extent = i + 1;
      split.spaced += raw.bytes[0] == ' ';
      split.has_number |= is_digit(cell.bytes[0]);
    }
  }
  return split;
}

static Split widest_of(const Row *row) {
  return row->splits[row->widest];
}

/* Reads the next row that is not blank. At the end of the file that is LAYOUT_MORE too. */
static LayoutStatus read_row(Search *search, Row *row) {
  char blanks[CANDIDATES + 3] = " \t";
  memcpy(blanks + 2, search->candidates, sizeof search->candidates);
  *row = (Row){0};
  while (pass_line_of(search, blanks, 0))
    row->follows_blank = true;
  row->place = search->next;
  Text rest = rest_of(search);
  CsvScan *scan = search->scan;
  for (int i = 0; search->candidates[i] != '\0'; i++) {
    scan->separator = search->candidates[i];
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
    row->widest = row->splits[i].width > row->splits[row->widest].width ? i : row->widest;
  }
  /* Where no other separator splits the row, one that finds a fault in it is the one. */
  for (int i = 0; widest_of(row).width == 1 && search->candidates[i] != '\0'; i++)
    row->widest = row->splits[i].width == 0 ? i : row->widest;
  Split best = row->splits[row->widest];
  if (best.width > 0 && best.extent == 0 && memchr(rest.bytes, '"', best.length) == NULL &&
      best.length == rest.length)
    return LAYOUT_MORE; /* a blank row that has not ended */
  row->has_space = memchr(rest.bytes, ' ', best.length) != NULL;
  search->next = (Layout){search->next.offset + best.length, search->next.lines + best.lines};
  return LAYOUT_FOUND;
}

static bool has_ended(const Search *search, LayoutStatus status) {
  return status == LAYOUT_MORE && search->last;
}

/* Titles */

/* Whether `upper` could be a line of the title over `header`. */
static bool is_narrower(const Row *upper, const Row *header) {
  Split above = upper->splits[header->widest], below = widest_of(header);
  bool is_prose = above.spaced > 0 && below.spaced == 0 && above.spaced + 1 >= above.extent;
  if (above.width == 0 || below.extent < 2)
    return false;
  if (above.width > above.extent && above.extent > 0)
    return above.extent == 1 || (2 * above.extent <= below.extent && !below.has_number);
  return above.extent == 1 || (is_prose && !below.has_number) ||
         (header->follows_blank && above.extent < below.extent && !below.has_number);
}

/* Whether a header might still come after these two rows. */
static bool may_both_be_titles(const Row *upper, const Row *lower) {
  Split above = widest_of(upper), below = widest_of(lower);
  if (above.width == 0 || below.width == 0)
    return false;
  bool is_padded = above.width >= 2 * above.extent && below.width >= 2 * below.extent;
  bool is_prose = above.spaced + 1 >= above.extent && below.spaced + 1 >= below.extent;
  return is_padded || (is_prose && (upper->has_space || lower->has_space));
}

static bool is_typed_column(const Search *search, const Row *row) {
  Text line = {search->input.bytes + row->place.offset, widest_of(row).length};
  for (uint32_t i = 0; i < search->options->typing_count; i++) {
    Value column = search->options->typings[i].column;
    if (column.type == VALUE_TEXT && text_equal_in_any_case(value_as_text(column), cell_trim(line)))
      return true;
  }
  return false;
}

static LayoutStatus refuse_title(const Search *search, const Row *header) {
  problem_set(search->problem, PROBLEM_USAGE,
              "line %lld has %u fields, and this one has fewer; if it is a title, set skip = %lld, "
              "and if the file has one column, set another separator",
              (long long)header->place.lines + search->options->skip + 1, widest_of(header).width,
              (long long)header->place.lines + search->options->skip);
  return LAYOUT_FAILED;
}

/* Replaces `*header`, the first row, with a later one if that stands under a title. */
static LayoutStatus pass_title(Search *search, Row *header) {
  Row title[LONGEST_TITLE] = {*header}, row;
  for (int count = 1; count < LONGEST_TITLE && !is_typed_column(search, header); count++) {
    LayoutStatus status = read_row(search, &row);
    if (status != LAYOUT_FOUND)
      return has_ended(search, status) ? LAYOUT_FOUND : status;
    bool is_title = true, is_padded = true;
    for (int i = 0; i < count; i++) {
      is_title = is_title && is_narrower(&title[i], &row);
      is_padded =
          is_padded && title[i].splits[row.widest].width > title[i].splits[row.widest].extent;
    }
    if (is_title && (is_padded || row.follows_blank)) {
      *header = row;
      return LAYOUT_FOUND;
    }
    if (is_title && widest_of(header).width < widest_of(&row).width)
      return refuse_title(search, &row);
    if (!may_both_be_titles(&title[count - 1], &row))
      break;
    title[count] = row;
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

/* Only where several separators split the first row does the next one have to tell. */
static LayoutStatus choose_separator(Search *search, const Row *first, int *choice) {
  const CsvOptions *options = search->options;
  int splitting = 0, agreeing = -1;
  for (int i = 0; i < CANDIDATES; i++)
    splitting += first->splits[i].width > 1;
  if (splitting < 2)
    return LAYOUT_FOUND;
  Row next = *first;
  search->next = (Layout){first->place.offset + widest_of(first).length, 1};
  LayoutStatus status = options->names != NULL ? LAYOUT_FOUND : read_row(search, &next);
  if (status != LAYOUT_FOUND && !has_ended(search, status))
    return status;
  for (int i = 0; i < CANDIDATES; i++) {
    uint32_t width = options->names != NULL ? options->name_count : next.splits[i].width;
    if (width < 2 || first->splits[i].width != width)
      continue;
    if (agreeing >= 0)
      return refuse_separators(search, agreeing, i);
    *choice = agreeing = i;
  }
  return LAYOUT_FOUND;
}

LayoutStatus csv_find_layout(const CsvOptions *options, CsvScan *scan, Text input, bool last,
                             Layout *layout, Problem *problem) {
  Search search = {options, scan, input, last, {options->separator}, {0}, problem};
  if (options->separator == 0)
    memcpy(search.candidates, SEPARATORS, sizeof SEPARATORS);
  pass_hint(&search);
  Row first;
  LayoutStatus status = read_row(&search, &first);
  if (status == LAYOUT_FOUND && options->has_header)
    status = pass_title(&search, &first);
  int choice = options->name_count == 1 ? 0 : first.widest;
  if (status == LAYOUT_FOUND && options->name_count != 1)
    status = choose_separator(&search, &first, &choice);
  *layout = first.place;
  scan->separator = search.candidates[choice];
  return status;
}
