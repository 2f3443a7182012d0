"""Tables as people save them give the clean file's result, or a message that names the cause."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC, SVR

from kernsil.sim.data import read_data

CLEAN = "width,höhe,kind\n1.5,2.25,café\n-3,0.004,thé\n1200.5,7,café\n"
X, Y = np.array([[1.5, 2.25], [-3, 0.004], [1200.5, 7]]), ["café", "thé", "café"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
NAMED = SVC().fit(pd.DataFrame(X, columns=["width", "höhe"]), Y)


@pytest.fixture
def read(tmp_path):
    def written(text, *model, name="data.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_data(tmp_path / name, *model, **options)

    return written


def assert_clean(data, names=("width", "höhe")):
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X.tolist(), Y, names)


DRESSED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": "\n".join('"' + row.replace(";", '","') + '"' for row in GERMAN.split()),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\xa0200"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "padding": CLEAN.replace(",", "\xa0 ,  ").replace("thé", '"thé"  '),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1).replace("ö", "o\u0308"),
    "true minus": CLEAN.replace("-", "−"),
    "savetxt header": "# " + CLEAN,
}


@pytest.mark.parametrize("text", DRESSED.values(), ids=DRESSED)
def test_dressed_tables(read, text):
    assert_clean(read(text))
    assert_clean(read(text, NAMED))


@pytest.mark.parametrize(
    "title", ["Teas\n", "Teas;;\n;;\nExported;2024\n", "sep=;\n", "2024 survey, part 1\n"]
)
def test_titles_are_passed_over_with_a_warning(read, title):
    with pytest.warns(UserWarning, match="below the title"):
        assert_clean(read(title + GERMAN))
    assert_clean(read(title + GERMAN, skip_rows=title.count("\n")))


def test_gzip_and_no_header(read):
    assert_clean(read(gzip.compress(CLEAN.encode()), name="data.csv.gz"))
    assert_clean(read(CLEAN.partition("\n")[2]), None)
    assert_clean(read(CLEAN.partition("\n")[2], NAMED), None)
    with pytest.raises(ValueError, match="truncated"):
        read(gzip.compress(CLEAN.encode())[:-9], name="data.csv.gz")


def test_columns_are_matched_by_name(read):
    frame = pd.DataFrame({"kind": Y, "höhe": X[:, 1], "note": "a, b", "Width": X[:, 0]})
    text = frame.to_csv(index=False)
    assert_clean(read(text, NAMED, ignore="note"))
    assert_clean(read(text, NAMED, label="kind"))
    assert read(text, NAMED, labels=False).X.tolist() == X.tolist()
    with pytest.raises(ValueError, match="name one with label="):
        read(text, NAMED)
    with pytest.raises(ValueError, match="lacks the model's column 'width'"):
        read(text.replace("Width", "depth"), NAMED)


def test_what_pandas_writes(read):
    with pytest.warns(UserWarning, match="row numbers"):
        assert_clean(read(pd.DataFrame(X, columns=["width", "höhe"]).assign(kind=Y).to_csv()))
    assert read(pd.DataFrame(np.c_[X, [1, 0, 1]]).to_csv(index=False)).X.tolist() == X.tolist()
    assert_clean(read(pd.DataFrame(np.c_[X, X]).assign(kind=Y).to_csv(index=False), ignore=[2, 3]), None)


def test_a_model_without_names_goes_by_the_count(read):
    model = SVC().fit(X, [5, 6, 5])
    assert read("1,2\n3,4\n", model, labels=False).X.tolist() == [[1, 2], [3, 4]]
    assert read("1,2,?\n3,4,\n", model, labels=False).X.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(ValueError, match=r"3 features beside the label in column 4 .* takes 2"):
        read("1,2,3,5\n3,4,5,6\n", model, labels=False)
    with pytest.raises(ValueError, match="give label=0"):
        read("5,2.5,3\n6,4,1.5\n", model, labels=False)
    with pytest.warns(UserWarning, match="looks like labels"):
        read("1.5,5\n2.5,6\n", model, labels=False)


@pytest.mark.parametrize(
    ("classes", "spelled"),
    [
        ([-1, 1], ["-1.0", "+1"]),
        ([0.0, 1.0], ["0", "1e0"]),
        (["+1", "-1"], ["1", "-1.0"]),
        (["01", "1"], ["01", "1"]),
        ([False, True], ["FALSE", "1"]),
        (["No", "Yes"], [" no", "YES"]),
    ],
)
def test_labels_come_in_the_models_spelling(read, classes, spelled):
    y = read("a,b,y\n1,2,{}\n3,4,{}\n".format(*spelled), SVC().fit(X[:2], classes)).y
    assert y.tolist() == classes
    assert y.dtype.kind == np.array(classes).dtype.kind


def test_labels_that_the_model_lacks(read):
    model = SVC().fit(X[:2], [-1, 1])
    with pytest.raises(ValueError, match=r"row 2, .* '0' is none of the model's classes \(-1, 1\)"):
        read("4,2,1\n4,2,0\n4,2,1\n", model)
    with pytest.warns(UserWarning, match="count as errors"):
        assert read("4,2,1\n4,2,-1\n4,2,7\n", model).y.tolist() == [1, -1, 7]
    with pytest.raises(ValueError, match=r"row 2, column 'kind': 'café' is not a number"):
        read(CLEAN, SVR().fit(X, [1, 2, 3]))


def test_a_long_table_names_its_last_row(read):
    text = "a;b;y\n" + "1;2;0\n" * 60_000 + "1,5;2;1\n"
    assert read(text).X[-1, 0] == 1.5
    with pytest.raises(ValueError, match="row 60003, column 'b' is empty"):
        read(text + "1;;0\n")


def test_one_feature_with_decimal_commas(read):
    assert read("a;y\n1,5;x\n2,5;z\n").X.tolist() == [[1.5], [2.5]]


def test_a_word_among_numeric_labels_is_pointed_out(read):
    with pytest.warns(UserWarning, match="row 21, .* 'O' is text among numeric labels"):
        read("2.5,0\n3.5,1\n" * 10 + "4.5,O\n")


def test_one_hot_columns_follow_the_model(read):
    data = read("sex,size,y\nM,1,0\nF,2,1\nI,3,0\n", one_hot="sex")
    assert data.feature_names == ("sex=F", "sex=I", "sex=M", "size")
    assert data.X.tolist() == [[0, 0, 1, 1], [1, 0, 0, 2], [0, 1, 0, 3]]
    model = SVC().fit(pd.DataFrame(data.X, columns=data.feature_names), data.y)
    assert read("size,sex\n9,I\n", model, labels=False).X.tolist() == [[0, 1, 0, 9]]
    with pytest.raises(ValueError, match="row 2, column 'sex': 'X' is none of 'F', 'I', 'M'"):
        read("size,sex\n9,X\n", model, labels=False)


@pytest.mark.parametrize(
    ("text", "message", "options", "first"),
    [
        ("a;y\n1,234;x\n5;z\n", "row 2, column 'a'.* decimal=", {"decimal": ","}, 1.234),
        ("a;y\n1.234;x\n5;z\n", "row 2, column 'a'.* decimal=", {"decimal": ","}, 1234),
        ('a,y\n"1,234",x\n0.5,z\n', "row 2, column 'a'.* decimal=", {"decimal": "."}, 1234),
        ("400,red,y\n1.5,2,0\n3,4,1\n", "row 1 .* header=True or header=False", {"header": True}, 1.5),
        ("0,1,2\n7,2,0\n3,4,1\n", "row 1 .* header=True or header=False", {"header": False}, 0),
        ("400,410,kind\n" + "1,2,a\n3,4,b\n" * 3, "row 1 alone has 'kind'", {"header": True}, 1),
        ("id,a,y\nx1,4,0\nx2,5,1\n", "row 2, column 'id'.* ignore=0", {"ignore": [0]}, 4),
        ("one, two, three, four\na,y\n4,0\n5,1\n", "skip_rows=", {"skip_rows": 1}, 4),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(read, text, message, options, first):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **options).X[0, 0] == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.004", ""), "data.csv: row 3, column 'höhe' is empty"),
        (CLEAN.replace("thé", ""), "row 3, column 'kind' is empty"),
        ("1,,0\n3,4,1\n5,6,1\n", r"row 1, column 2 \(index 1\) is empty"),
        ("1,NA,0\n3,4,1\n5,6,1\n", "row 1 has 'NA'"),
        ("1\n3,4,1\n5,6,1\n", "row 1 has 1 cells"),
        ("1,2,0\n3,4,NA\n5,6,1\n", "row 2, .* is 'NA'"),
        *(
            (CLEAN.replace("0.004", bad), f"row 3, column 'höhe': '{bad}'")
            for bad in ("NaN", "inf", "1_0", "5%")
        ),
        (CLEAN.replace("0.004", "0,004"), "row 3 has 4 cells"),
        (
            GERMAN.replace("2,25", "2.25"),
            "row 2, column 'höhe': '2.25' is not a number with the decimal mark ','",
        ),
        (CLEAN.replace("thé", '"thé'), "row 3 has a stray quotation mark"),
        (CLEAN.replace("höhe", "width"), "both named 'width'"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("", "no rows"),
        ("a,b,y\n", "no rows"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_options_are_checked(read):
    for options, message in [
        ({"label": "knid"}, "did you mean 'kind'"),
        ({"ignore": [7]}, "only columns 0 to 2"),
        ({"first_index": 0}, "first_index= does not apply to a table"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(CLEAN, **options)


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        [],
        [None, "width", "höhe", "kind"],
        *([None, *x, y] for x, y in zip(X.tolist(), Y, strict=True)),
    ]:
        book.active.append(row)
    book.create_sheet("Read me", 0).append(["Teas", "by size"])
    book.save(path := tmp_path / "data.xlsx")
    assert_clean(read_data(path))
    book.copy_worksheet(book["Sheet"])["C4"] = None
    book.save(path)
    assert_clean(read_data(f"{path}:Sheet"))
    for name, message in [("", "FILE.xlsx:SHEET"), (":Sheet Copy", "row 4, column 'höhe' is empty")]:
        with pytest.raises(ValueError, match=message):
            read_data(f"{path}{name}")
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(ValueError, match="truncated"):
        read_data(path)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), (" ", "."), (" ", ","), (";", ".")]),
)
def test_any_floats_come_back_exactly(tmp_path_factory, rows, marks):
    frame = pd.DataFrame([(0.5, 1.5, 2.5), *rows], columns=["a", "b", "y"])
    frame.to_csv(
        path := tmp_path_factory.getbasetemp() / "any.txt", sep=marks[0], decimal=marks[1], index=False
    )
    data = read_data(path, regression=True)
    assert np.array_equal(np.c_[data.X, data.y], frame)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*'01,,;.\n\n" -a:{}', "@attribute a real\n", "@data\n"]), max_size=25),
    st.data(),
)
def test_any_text_is_read_or_refused_by_file_name(tmp_path_factory, parts, draw):
    path = tmp_path_factory.getbasetemp() / draw.draw(st.sampled_from(["any.txt", "any.arff"]))
    path.write_text("".join(parts))
    try:
        data = read_data(path, draw.draw(st.sampled_from([None, NAMED])))
    except ValueError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert np.isfinite(data.X).all() and len(data.X) == len(data.y) > 0


def test_an_empty_last_column_without_a_header_is_pointed_out(read):
    with pytest.warns(UserWarning, match="column 3 counts as the last"):
        assert read("1,2,3,\n4,5,6,\n").y.tolist() == [3, 6]
