"""Each trap in a table's rows and columns is read rightly or refused, and its look-alike is left alone."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC, SVR

from kernsil.sim.data import read_data

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

N = 60
rng = np.random.default_rng(0)
KINDS = rng.permutation(np.arange(N) % 3)
X = (rng.normal(0, 1, (N, 3)) + 3 * np.eye(3)[KINDS] + [60, 35, 4]).round(2)
Y = np.array(["Birch", "Maple", "Oak"])[KINDS]
LEAVES = pd.DataFrame(X, columns=["length", "width", "mass"]).assign(species=Y)
TEXT = LEAVES.to_csv(index=False, lineterminator="\n")
HEAD, BODY = TEXT.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def written(table, *model, name="data.csv", named=True, **options):
        text = table.to_csv(index=False, header=named) if isinstance(table, pd.DataFrame) else table
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "most rows lie far|the model gives one class")
            return read_data(tmp_path / name, *model, **options)

    return written


def assert_leaves(data, y=Y):
    assert np.array_equal(data.X, X) and np.array_equal(data.y, y)


def fitted(data):
    return SVC().fit(pd.DataFrame(data.X, columns=data.feature_names), data.y)


# A header of numbers

AXES = {
    "wavelengths": np.arange(400, 440, 2),
    "wavenumbers, falling": np.linspace(3999.6, 650.2, 12).round(1),
    "uneven bands": [443, 490, 560, 665],
    "within the data's range": np.linspace(0.1, 0.9, 9).round(2),
}


@pytest.mark.parametrize("axis", AXES.values(), ids=AXES)
@pytest.mark.parametrize(("name", "y"), [("label", Y), ("fruit", Y), ("fruit", KINDS)])
def test_a_header_of_numbers(read, axis, name, y):
    spectra = pd.DataFrame(np.random.default_rng(1).random((N, len(axis))).round(3), columns=axis)
    data = read(spectra.assign(**{name: y}))
    assert np.array_equal(data.X, spectra) and np.array_equal(data.y, y)
    assert np.array_equal(read(spectra, fitted(data), labels=False).X, spectra)
    assert np.array_equal(read(spectra, fitted(data), labels=False, named=False).X, spectra)

    nameless = SVC().fit(data.X, y)
    with pytest.raises(ValueError, match=r"row 1 .* header=True or header=False"):
        read(spectra, nameless, labels=False)
    assert [len(read(spectra, nameless, labels=False, header=h).X) for h in (True, False)] == [N, N + 1]


def test_two_numbers_over_a_rare_class_are_in_doubt(read):
    with pytest.raises(ValueError, match="row 1 is unlike the rows below it"):
        read(pd.DataFrame({660: X[:, 0], 940: X[:, 1], "fruit": [*Y[1:], "Elm"]}))


# The label's column


@pytest.mark.parametrize("position", [0, 2])
@pytest.mark.parametrize(("name", "y"), [("label", KINDS), ("Class", KINDS), ("TARGET", Y), ("species", Y)])
def test_a_label_that_is_not_last(read, position, name, y):
    table = LEAVES.drop(columns="species")
    table.insert(position, name, y)
    with pytest.warns(UserWarning, match=f"taken from column '{name}'.* label=-1"):
        assert_leaves(data := read(table), y)
    for model in (fitted(data), SVC().fit(X, y)):
        assert_leaves(read(table, model), y)
        assert np.array_equal(read(table, model, labels=False).X, X)
    assert read(table, label=-1, ignore=position, regression=True).y.tolist() == X[:, 2].tolist()


@pytest.mark.parametrize("first", [{"class": KINDS + 1}, {"sex": np.where(KINDS, "f", "m")}])
def test_two_columns_that_could_be_the_label(read, first):
    table = pd.DataFrame(first | {"age": X[:, 0], "fare": X[:, 1], "survived": np.arange(N) % 2})
    with pytest.raises(ValueError, match="or in column 'survived': give label=0 or label=3"):
        read(table)


def test_the_last_column_stays_the_label(read):
    table = LEAVES.assign(species=KINDS).rename(columns={"length": "class_size", "width": "target_speed"})
    assert_leaves(read(table), KINDS)
    assert_leaves(read(LEAVES.rename(columns={"mass": "target", "species": "label"})))
    assert read(LEAVES.iloc[:, ::-1], one_hot="species", regression=True).y.tolist() == X[:, 0].tolist()


@pytest.mark.parametrize("cells", [["5%", "10%"], ["1,250", "2,500"], ["NA", "NA", "7"]])
def test_a_column_of_bad_numbers_is_not_taken_for_the_label(read, cells):
    with pytest.raises(ValueError, match="row 2, column 'length'"):
        read(LEAVES.assign(length=np.resize(cells, N), species=np.arange(N) % 7, mass=KINDS, width=KINDS))


# Totals


def closing(statistic, word, decimals=2):
    return ",".join([*map(str, statistic(X, axis=0).round(decimals)), word]) + "\n"


CLOSINGS = {
    "total": closing(np.sum, "Total"),
    "mean": closing(np.mean, "Average:", 1),
    "no word": closing(np.sum, ""),
    "another language": closing(np.sum, "合計"),
    "several": closing(np.min, "Min") + closing(np.mean, "Mean") + closing(np.std, "SD"),
    "a word among numbers": "TOTAL," + closing(np.sum, "").split(",", 1)[1],
}


@pytest.mark.parametrize("rows", CLOSINGS.values(), ids=CLOSINGS)
def test_closing_totals(read, rows):
    with pytest.warns(UserWarning, match=f"row {N + 2} .*left out as totals.* totals=False"):
        assert_leaves(read(TEXT + rows))


def test_totals_in_doubt(read):
    with pytest.raises(ValueError, match=f"row {N + 2} may hold totals.* totals=True or totals=False"):
        read(text := TEXT + "1,2,3,Average\n")
    assert read(text, totals=False).y[-1] == "Average"
    with pytest.warns(UserWarning, match="left out as totals"):
        assert_leaves(read(text, totals=True))
    numbers = LEAVES.drop(columns="species")
    with pytest.warns(UserWarning, match="left out as totals"):
        assert len(read(pd.concat([numbers, numbers.sum().to_frame().T]), regression=True).X) == N
    with pytest.raises(ValueError, match="may hold totals"):
        read(pd.concat([numbers, numbers.mean().to_frame().T]), regression=True)


def test_rows_that_only_resemble_totals(read):
    assert len(read(TEXT.replace("Oak", "Average") + "1,2,3,Average\n").X) == N + 1
    assert len(read(TEXT + closing(np.mean, "Oak")).X) == N + 1  # an imputed row
    assert len(read("a,b,y\n" + "1,1,0\n3,1,1\n1,3,1\n3,3,2\n2,2,1\n" * 2).X) == 10  # a design's centre


# Ids and times

COUNT = np.arange(N)
IDENTIFIERS = {
    "id": COUNT + 1,
    "PatientID": rng.permutation(9000)[:N],
    "subject_id": COUNT // 3,
    "Sample code number": 1_000_000 + 17 * COUNT,
    "filename": [f"leaf{i}.png" for i in COUNT],
    "timestamp": 1_700_000_000 + rng.permutation(10**6)[:N],
    "created_at": 1_700_000_000_000 + 250 * COUNT,
    "event_time": 1_700_000_000 + rng.permutation(10**6)[:N],
    "Time (s)": 0.02 * COUNT,
    "date": 20240101 + COUNT // 5,
    "when": pd.date_range("2024-01-01", periods=N, freq="7h").astype(str),
    "Tag": pd.date_range("2024-01-01", periods=N).strftime("%d.%m.%Y"),
}


@pytest.mark.parametrize("position", [0, 4])
@pytest.mark.parametrize("name", IDENTIFIERS)
def test_ids_and_times_are_left_out(read, name, position):
    (table := LEAVES.copy()).insert(position, name, IDENTIFIERS[name])
    with pytest.warns(UserWarning, match="is left out, since it holds"):
        assert_leaves(data := read(table))
    assert_leaves(read(table, fitted(data)))
    with pytest.warns(UserWarning, match="is left out, since it holds"):
        assert_leaves(read(table, SVC().fit(X, Y)))
    with pytest.warns(UserWarning, match="is left out, since it holds"):
        assert np.array_equal(read(table.drop(columns="species"), SVC().fit(X, Y), labels=False).X, X)


def test_an_id_that_is_kept(read):
    (table := LEAVES.copy()).insert(0, "id", COUNT)
    data = read(table, keep="id")
    assert np.array_equal(data.X, np.c_[COUNT, X])
    for model in (fitted(data), SVC().fit(data.X, Y)):
        assert np.array_equal(read(table, model).X, data.X)
        assert np.array_equal(read(table, model, labels=False).X, data.X)
    with pytest.raises(ValueError, match="name one with label="):
        read(table.drop(columns="species"), SVR().fit(LEAVES.iloc[:, :3], KINDS))
    with pytest.warns(UserWarning, match="row numbers"):
        assert_leaves(read(table, named=False))
    with pytest.raises(
        ValueError, match="'dose' may hold row numbers or be a feature: give ignore=0 or keep=0"
    ):
        read(table.rename(columns={"id": "dose"}))


SORTED = {
    "age": 18 + COUNT,
    "temperature": 0.5 * COUNT,
    "time": np.sort(rng.integers(4, 285, N)),
    "reaction_time": np.sort(rng.random(N)),
    "frequency_hz": 1_500_000_000 + 1000 * COUNT,
    "Id": np.sort(rng.random(N)),  # a drain current
    "acid": rng.permutation(N),
    "sensor_id": COUNT % 4,
    "NO": rng.integers(0, 40, N),  # nitric oxide
}


@pytest.mark.parametrize("name", SORTED)
def test_a_real_feature_stays(read, name):
    (table := LEAVES.copy()).insert(0, name, SORTED[name])
    assert np.array_equal(read(table).X, np.c_[SORTED[name], X])


# Labels in two cases


def test_labels_in_two_cases(read):
    text = TEXT.replace("Maple", "maple", 2).replace("Oak", "OAK", 1)
    with pytest.warns(UserWarning, match=r"row .* differ only in case.* all_classes=True"):
        assert_leaves(read(text))
    data = read(text, all_classes=True)
    assert len(set(data.y)) == 5 and np.array_equal(read(text, fitted(data)).y, data.y)
    with pytest.raises(ValueError, match=r"differ only in case.* all_classes=True"):
        read(LEAVES.assign(species=np.array(["AA", "Aa", "aa"])[KINDS]))
    assert len(set(read(LEAVES.assign(species=list("aAbBcCdDeE" * 6))).y)) == 10


# Files as other programs write them


@pytest.mark.parametrize("delimiter", ", \t")
@pytest.mark.parametrize("row_name", ['"{}"', '"leaf {}"', "{}"])
def test_r_writes_no_name_over_its_row_names(read, delimiter, row_name):
    head = delimiter.join(f'"{name}"' for name in LEAVES)
    rows = [delimiter.join([row_name.format(7 * i), *line.split(",")]) for i, line in enumerate(BODY.split())]
    with pytest.warns(UserWarning, match="row numbers"):
        assert_leaves(data := read("\n".join([head, *rows])))
    assert data.feature_names == ("length", "width", "mass")


def test_a_header_that_lacks_a_name_is_not_taken_for_rs(read):
    with pytest.raises(ValueError, match="row 1 has 3 cells"):
        read(TEXT.replace(",species", ""))


@pytest.mark.parametrize(
    "units", ["mm,mm,g,", "[mm],[mm],[-],-", "(°C),%,1,text", "mm,,,", "mm,mm,g", "-,-,-,"]
)
def test_a_row_of_units(read, units):
    with pytest.warns(UserWarning, match="row 2 is left out as the columns' units"):
        assert_leaves(read(f"{HEAD}\n{units}\n{BODY}"))


@pytest.mark.parametrize("row", ["NA,NA,NA,Oak", "tall,1.5,2,Oak", "tall,wide,heavy,Oak"])
def test_a_bad_first_row_is_not_taken_for_units(read, row):
    with pytest.raises(ValueError, match="row 2, column 'length'"):
        read(f"{HEAD}\n{row}\n{BODY}")


def test_incomplete_rows(read):
    holes = ["1,,3,Oak", "NA,2,3,Oak", "1,2,?,Oak", "1,NaN,3,Oak", "1,2,3,", "1,2,3,NA"]
    text = "\n".join([HEAD, *holes, BODY])
    with pytest.raises(ValueError, match="row 2, column 'width' is empty; drop_incomplete=True"):
        read(text)
    with pytest.warns(UserWarning, match=f"left out 6 of {N + 6} rows .* rows 2, 3, 4, 5, 6, 7"):
        assert_leaves(read(text, drop_incomplete=True))
    with pytest.warns(UserWarning, match="left out 4 of"):
        read(text, drop_incomplete=True, ignore="width")
    with pytest.raises(ValueError, match="'x' is not a finite number"), pytest.warns(UserWarning):
        read(text + "x,2,3,Oak\n", drop_incomplete=True)


def test_a_short_row_is_refused_even_without_labels(read):
    with pytest.raises(ValueError, match=f"row {N + 2} has 3 cells"):
        read(TEXT + '1,2,"3,4"\n', SVC().fit(X, Y), labels=False)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "mac_roman"])
def test_encodings(read, encoding):
    raw = TEXT.replace("Maple", "Érable").encode(encoding)
    with pytest.raises(ValueError, match=r"not UTF-8 text.* encoding="):
        read(raw)
    assert_leaves(read(raw, encoding=encoding), np.where(Y == "Maple", "Érable", Y))
    assert read("é 1:2\n".encode(encoding), name="data", encoding=encoding).y.tolist() == ["é"]
    with pytest.raises(ValueError, match="encoding must be a text encoding"):
        read(raw, encoding="hex")


ARFF = "@relation r\n@attribute a real\n@attribute b real\n@attribute c real\n@attribute y {}\n@data\n"
DECLARED = ARFF.format("{Birch,Maple,Oak}")
WEKAS = {
    "tabs": DECLARED + BODY.replace(",", "\t"),
    "spaces": ARFF.format("{Birch Maple  Oak}") + BODY.replace(",", " "),
    "mixed": ARFF.format("{ 'Birch', Maple Oak, }") + BODY.replace(",", " ,\t"),
    "trailing commas": DECLARED + BODY.replace("\n", ",\n"),
    "comments": ARFF.format("{Birch,Maple,Oak} % once {1,2}") + BODY.replace("\n", " % it's, {so}\n"),
    "sparse": DECLARED + "".join("{{0 {},1 {}, 2 {} 3 {}}}\n".format(*r.split(",")) for r in BODY.split()),
}


@pytest.mark.parametrize("weight", ["", ",{2.5}", " { 2.5 }"])
@pytest.mark.parametrize("text", WEKAS.values(), ids=WEKAS)
def test_arff_as_weka_reads_it(read, text, weight):
    weight *= "%" not in text
    assert_leaves(data := read(text.rstrip() + weight, name="data.arff"))
    assert data.weights.tolist() == [1] * (N - 1) + [2.5] if weight else data.weights is None


def test_arff_values(read):
    spaced = (DECLARED + BODY).replace("Oak", "Red oak")
    assert_leaves(read(spaced, name="data.arff"), np.where(Y == "Oak", "Red oak", Y))
    for text, label in [(DECLARED + BODY, "Oka"), (ARFF.format("{0,1}") + "1,2,3,0\n" * N, "2")]:
        with pytest.raises(
            ValueError, match=f"row {N + 7}, column 'y': '{label}' is not declared.* all_classes"
        ):
            read(text := f"{text}1,2,3,{label}\n", name="data.arff")
        assert str(read(text, name="data.arff", all_classes=True).y[-1]) == label


def test_clean_tables_are_left_alone(read):
    """Seeded tables of many shapes and kinds, some sorted, with and without a header."""
    rng = np.random.default_rng(2)
    for _ in range(150):
        shape = rng.integers(12, 120), rng.integers(1, 14)
        kinds = [rng.normal(size=shape).round(2), rng.lognormal(2, 1, shape).round(1), rng.poisson(40, shape)]
        kinds += [rng.integers(0, 2, shape), np.sort(rng.random(shape)).round(3)]
        values = kinds[rng.integers(len(kinds))] * (
            10 ** rng.integers(0, 3, shape[1]) if rng.integers(2) else 1
        )
        values = values[np.argsort(values[:, 0])] if rng.integers(2) else values
        y = (np.array(["a", "b", "c"]) if rng.integers(2) else np.arange(5, 8))[np.arange(shape[0]) % 3]
        data = read(pd.DataFrame(values).add_prefix("f").assign(kind=y), named=bool(rng.integers(2)))
        assert np.array_equal(data.X, values) and np.array_equal(data.y, y)
