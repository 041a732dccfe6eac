"""Saves workbooks as people lay them out, or prints what openpyxl reads in one."""

import datetime
import json
import sys

import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font, PatternFill
from openpyxl.utils.datetime import CALENDAR_MAC_1904

HEADER = ["Zip", "Day", "Seen", "Amount", "Qty", "Paid"]
SEEN = datetime.datetime.fromisoformat("2026-12-25T08:30:01.250")
ROWS = [
    ["00501", datetime.date(2026, 12, 25), SEEN, 1234.5, 2, True],
    ["Zürich <&>", datetime.date(1999, 2, 28), None, -0.1, 3.0, False],
]


def fill(sheet, top=1, left=1, gap=0):
    for i, row in enumerate([HEADER, *ROWS]):
        for j, value in enumerate(row):
            sheet.cell(top + i + (gap if i == 2 else 0), left + j, value)
    return sheet


def plain(book):
    fill(book.active)


def from_1904(book):
    book.epoch = CALENDAR_MAC_1904
    fill(book.active)


def iso_dates(book):
    book.iso_dates = True
    fill(book.active)


def titled(book):
    sheet = fill(book.active, top=4)
    sheet["A1"], sheet["A2"] = "Orders of December", "Printed by the shop, 2026"
    sheet.merge_cells("A1:F1")


def title_without_gap(book):
    fill(book.active, top=2)["A1"] = "Orders"


def set_in(book):
    fill(book.active, top=6, left=3, gap=2)["B2"] = "Orders of December"


def painted(book):
    sheet = fill(book.active)
    for row in sheet["A1:Z300"]:
        for cell in row:
            cell.fill, cell.font = PatternFill("solid", fgColor="EEEEEE"), Font(bold=cell.row == 1)
    sheet.auto_filter.ref, sheet.freeze_panes = "A1:F3", "A2"


def formatted(book):
    sheet = fill(book.active)
    formats = ["@", "DD.MM.YYYY", "[$-409]m/d/yy\\ h:mm\\ AM/PM;@", '#,##0.00\\ "€";[Red]\\-#,##0.00', '0 "days"']
    for row in (2, 3):
        for column, code in enumerate(formats, 1):
            sheet.cell(row, column).number_format = code
    sheet["A3"] = CellRichText("Zü", TextBlock(InlineFont(b=True), "rich"), " <&>")


def behind_others(book):
    book.active["A1"], book.active.sheet_state = "lists", "hidden"
    chart = BarChart()
    book.create_chartsheet("Chart").add_chart(chart)
    chart.add_data(Reference(fill(book.create_sheet("Orders")), 4, 2, 4, 3))
    book.create_sheet("Notes")["A1"] = "none"
    book.active = 2


def save_all(folder):
    for layout in plain, from_1904, iso_dates, titled, title_without_gap, set_in, painted, formatted, behind_others:
        book = openpyxl.Workbook()
        layout(book)
        book.save(f"{folder}/{layout.__name__}.xlsx")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [HEADER, [], *ROWS]:
        sheet.append(row)
    book.save(f"{folder}/streamed.xlsx")


def show(path):
    for is_streamed in False, True:
        sheet = openpyxl.load_workbook(path, read_only=is_streamed).active
        print(sheet.title)
        for row in sheet.iter_rows(min_row=2):
            cells = [cell for cell in row if cell.value is not None]
            print(json.dumps([f"{cell.data_type} {cell.value} {cell.number_format}" for cell in cells]))


{"save": save_all, "show": show}[sys.argv[1]](sys.argv[2])
