import io
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceverify.datasets.table import TableOptions, read_table
from faceverify.datasets.table_dates import DateOrder
from faceverify.datasets.table_header import parse_column_mapping
from faceverify.datasets.table_images import create_directory_finder, create_upload_finder
from faceverify.errors import (
    AmbiguousDateError,
    AmbiguousSheetError,
    InvalidTableError,
    MissingColumnError,
)

CLEAN = (
    "client_id,image,display_name,groups,expires_at,Team\n"
    "007,photos/img_1.jpg,José Núñez,north|south,2027-06-30,IT\n"
    "12,photos/img_2.jpg,Zoë,south,,\n"
)
END_OF_JUNE = datetime(2027, 6, 30, 23, 59, 59, tzinfo=UTC)
FIND_IMAGE = create_upload_finder(["photos/img_1.jpg", "photos/img_2.jpg"])


def read(data, **options):
    data = data.encode() if isinstance(data, str) else data
    return read_table(data, FIND_IMAGE, TableOptions(**options))


def summarize_table(table):
    return [(row.client_id, row.images, row.fields) for row in table.records], table.skipped


def save_workbook(workbook):
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def test_clean_table():
    first, second = read(CLEAN).records
    assert (first.client_id, first.row_number, first.images) == ("007", 2, ["photos/img_1.jpg"])
    assert first.fields == {
        "display_name": "José Núñez",
        "groups": ["north", "south"],
        "expires_at": END_OF_JUNE,
        "metadata": {"Team": "IT"},
    }
    assert second.fields["expires_at"] is None


VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "title": "Staff; all sites, 2027\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,,\n\n"),
    "spaces": CLEAN.replace(",", " , "),
    "header spelling": CLEAN.replace("client_id,image,display_name", "Client ID,IMAGE,DisplayName"),
    "repeated header": CLEAN.replace("IT\n", "IT\n" + CLEAN.splitlines()[0] + "\n"),
    "Windows path": CLEAN.replace("photos/img_1.jpg", r"C:\HR\Photos\IMG_1.JPG"),
    "formula for zeros": CLEAN.replace("007", '="007"'),
    "omitted last cells": CLEAN.replace("south,,\n", "south\n"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_equals_clean_table(variant):
    assert summarize_table(read(VARIANTS[variant])) == summarize_table(read(CLEAN))


def test_workbook_equals_clean_table():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read the next sheet"])
    sheet = workbook.create_sheet("Staff")
    for row in (["Staff list"], [], [None, *CLEAN.splitlines()[0].split(",")]):
        sheet.append(row)
    sheet.append([None, 7, "IMG_1", "José Núñez", "north, south", date(2027, 6, 30), "IT"])
    sheet.append([None, 12.0, "img_2.jpg", "Zoë", "south"])
    sheet["B4"].number_format = "000"
    assert summarize_table(read(save_workbook(workbook))) == summarize_table(read(CLEAN))
    workbook.copy_worksheet(sheet).title = "Leavers"
    with pytest.raises(AmbiguousSheetError, match="'Staff', 'Leavers' with --sheet"):
        read(save_workbook(workbook))
    assert read(save_workbook(workbook), sheet="staff").records[0].row_number == 4


@pytest.mark.parametrize(
    "text",
    [
        *("30/06/2027", "6/30/2027", "30.6.27", "30-Jun-27", "June 30th, 2027", "2027/06/30"),
        *("20270630", "46568", "2027-06-30 00:00:00", "6/30/2027 12:00:00 AM", "Wed 30/06/2027"),
        *("2027-07-01T01:59:59+02:00", "30 June 2027 18:59:59 UTC-5"),
    ],
)
def test_date_spellings(text):
    table = read(f'client_id,expires_at\na,"{text}"\n')
    assert table.records[0].fields == {"expires_at": END_OF_JUNE}


@pytest.mark.parametrize(
    "text", ["June 2027", "30 June", "31/02/2027", "2027", "soon", "2027-06-30 10:00 CST", "#N/A"]
)
def test_invalid_date_skips_its_row_which_stays_listed(text):
    table = read(f"client_id,expires_at\na,{text}\nb,\n")
    assert [record.client_id for record in table.records] == ["b"]
    assert table.listed_client_ids == ["a", "b"]
    assert table.skipped[0].row_number == 2
    assert text in table.skipped[0].reason


def test_date_order_is_proved_or_given():
    text = "client_id,expires_at\na,03/04/2027\n"
    with pytest.raises(AmbiguousDateError, match=r"'03/04/2027' in row 2 .*--date-order"):
        read(text)
    with pytest.raises(AmbiguousDateError, match=r"row 3 has the day first.*row 4 the month"):
        read(text + "b,25/04/2027\nc,04/25/2027\n")
    assert read(text + "b,25/04/2027\n").records[0].fields["expires_at"].month == 4
    assert read(text + "b,04/25/2027\n").records[0].fields["expires_at"].month == 3
    assert read(text, date_order=DateOrder.MONTH_FIRST).records[0].fields["expires_at"].month == 3


def test_column_mapping_and_encoding():
    data = "Employee No;Name\n1;Łucja\n".encode("cp1250")
    with pytest.raises(MissingColumnError, match="'Employee No', 'Name'"):
        read(data)
    columns = parse_column_mapping(["client_id=employee no", "display_name=Name"])
    assert read(data, columns=columns, encoding="cp1250").records[0].fields == {
        "display_name": "Łucja"
    }
    with pytest.raises(MissingColumnError, match="no column 'Site'"):
        read(data, columns={**columns, "groups": "Site"})
    with pytest.raises(InvalidTableError, match="FIELD=HEADER"):
        parse_column_mapping(["id=Employee No"])


@pytest.mark.parametrize(
    ("rows", "expected_reason"),
    [
        ("a,,north,south\n", "more cells"),
        ("a,,north\na,,south\n", "Row 3 repeats"),
        ("1.23457E+11,,\n", "rounded number"),
        (",,north\n", "client_id is empty"),
        ("a,img_3.jpg,\n", "not found"),
        ("a,img_1.jpg,\nb,IMG_1.JPG,\n", "2 different clients"),
        ("b,,north\na,img_1.jpg", "middle of a row"),
    ],
)
def test_unusable_row_names_its_cause(rows, expected_reason):
    table = read("client_id,image,groups\n" + rows)
    assert expected_reason in table.skipped[0].reason
    assert not any(record.images for record in table.records)


def test_rows_of_one_client_are_merged():
    [record] = read("client_id,image,groups\na,img_1.jpg,x\na,img_2.jpg,\na,img_3.jpg,\n").records
    assert (len(record.images), record.has_all_images) == (2, False)
    assert record.fields == {"groups": ["x"]}


def test_unreadable_files_are_refused():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("content.xml", "")
    for data, expected_cause in {
        b"": "empty file",
        b"client_id\n": "no row below",
        b'client_id,x\na,"open\nb,c\n': "Row 2 is not valid CSV",
        b"client_id,Client ID\na,b\n": "twice",
        b"\xd0\xcf\x11\xe0": "password",
        archive.getvalue(): "XLSX",
        save_workbook(openpyxl.Workbook())[:-100]: "XLSX",
    }.items():
        with pytest.raises(InvalidTableError, match=expected_cause):
            read(data)


@given(st.text('0123456789,;"\n/:.-+ \\aTZ\0é', max_size=60))
def test_any_text_is_read_or_refused(rows):
    try:
        table = read("expires_at,client_id,image\n" + rows)
    except InvalidTableError:
        return
    assert table.records or table.skipped


def test_directory_finder(tmp_path):
    (tmp_path / "Photos").mkdir()
    for name in ("Jose\u0301.jpg", "twin.jpg", "twin.png"):
        (tmp_path / "Photos" / name).touch()
    find_image = create_directory_finder(tmp_path)
    expected = [str(tmp_path / "Photos" / "Jose\u0301.jpg")]
    for cell in (r".\photos\JOSÉ.JPG", r'"\\server\hr\photos\josé.jpg"', "photos/josé", *expected):
        assert find_image(cell) == expected
    assert len(find_image("photos/twin")) == 2
    assert find_image("other/josé.jpg") == find_image("photos") == []
