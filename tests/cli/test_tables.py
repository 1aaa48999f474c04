import csv
import gzip
import io
import json
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import fastsgd
from fastsgd.io import _table_files
from tests.tables import ROLES, homes

TABLE, WORTH, SOLD = homes()
HOMES = TABLE.assign(sold=SOLD)
CSV = HOMES.to_csv(index=False)
UNTUNED = "--seed 0 --alpha 1e-4"
TRAIN = f"train t.csv --target sold -o m {UNTUNED}"
BOTH_WAYS = pytest.mark.parametrize("way", ["", " --stream"], ids=["loaded", "streamed"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(_table_files, "BLOCK_BYTES", 8000)
    write(HOMES)


def write(table, name="t.csv"):
    text = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)


def chances(result):
    return np.loadtxt(io.StringIO(result.out))


def rows(result):
    return list(csv.reader(io.StringIO(result.out)))


def test_the_four_commands_agree_with_python(run):
    shown = run(TRAIN).err
    assert all(f"fastsgd: {role}: '{name}'\n" in shown for name, role in ROLES.items())
    model = fastsgd.SGDClassifier("log_loss", random_state=0)
    model = make_pipeline(fastsgd.TableEncoder(), model).fit(TABLE, SOLD)
    expected = model.predict_proba(TABLE)
    np.testing.assert_allclose(chances(run("predict m t.csv --proba")), expected, atol=1e-5)
    np.testing.assert_allclose(fastsgd.load("m").predict_proba(TABLE), expected, atol=1e-5)
    assert run("predict m t.csv").out.split() == model.predict(TABLE).tolist()

    new, _, sold = homes(seed=1)
    write(new.assign(sold=sold), "new.csv")
    scores, expected = json.loads(run("evaluate m new.csv --json").out), model.predict_proba(new)
    assert scores == pytest.approx(
        {
            "rows": 300,
            "accuracy": model.score(new, sold),
            "log_loss": metrics.log_loss(sold, expected),
            "loss": metrics.log_loss(sold, expected),
            "auc": metrics.roc_auc_score(sold, expected[:, 1]),
        },
        rel=1e-3,
    )
    summary = json.loads(run(f"{TRAIN} --valid new.csv --json").out)
    assert summary["roles"] == ROLES and summary["validation"] == pytest.approx(scores, rel=0.05)

    facts = json.loads(run("inspect m --json").out)
    assert (facts["encoder"], facts["target"], facts["roles"]) == ("TableEncoder", "sold", ROLES)
    strongest = facts["largest_weights"]
    assert strongest["review: lovely"] > 0 > strongest["review: dreary"]
    assert "city=Oslo" in run("inspect m").out


@BOTH_WAYS
@pytest.mark.parametrize(
    ("name", "contents", "options"),
    [
        ("v.csv", "\ufeffHomes; 2024\n\n" + CSV.replace("\n", "\r\n") + ",,,,,\r\n", ""),
        ("v.tsv", HOMES.to_csv(index=False, sep="\t").rstrip(), ""),
        ("v.txt", HOMES.to_csv(index=False, sep="\t"), " --separator tab"),
        ("v.csv", HOMES.to_csv(index=False, sep=";", decimal=","), " --decimal ,"),
        ("v.csv", CSV.encode("cp1252"), " --encoding cp1252"),
        ("v.csv.gz", gzip.compress(CSV.encode()), ""),
        ("v.parquet", HOMES.astype({"listed": "datetime64[s]"}).to_parquet(), ""),
        ("v.csv", HOMES.assign(listed=pd.to_datetime(TABLE.listed).dt.strftime("%d.%m.%Y")), ""),
        ("-", CSV, ""),
    ],
    ids=["title", "tsv", "tab", "decimal", "cp1252", "gz", "parquet", "dates", "stdin"],
)
def test_every_form_gives_the_same_model(run, name, contents, options, way):
    run(TRAIN + way)
    expected = run("predict m t.csv --proba").out
    write(contents, name)
    stdin = Path(name).read_bytes()
    run(f"train {name} --target sold -o other {UNTUNED}{options}{way}", stdin)
    assert run(f"predict other {name} --proba{options}", stdin).out == expected
    assert run(f"predict m {name} --proba{options}", stdin).out == expected


@BOTH_WAYS
def test_several_files_are_one_table(run, way):
    run(TRAIN + way)
    expected = chances(run("predict m t.csv --proba"))
    write(HOMES[:100], "a.csv")
    HOMES[100:].iloc[:, ::-1].rename(columns=str.upper).to_parquet("b.parquet")
    run(f"train a.csv b.parquet --target sold -o m {UNTUNED}{way}")
    np.testing.assert_allclose(
        chances(run("predict m a.csv b.parquet --proba")), expected, atol=1e-4
    )
    assert len(rows(run("predict m a.csv b.parquet --keep city"))) == 301


def test_prediction_finds_columns_by_name(run):
    run(TRAIN)
    other = TABLE.iloc[:, ::-1].rename(columns={"city": " City "}).assign(more="x")
    write(other, "new.csv")
    assert run("predict m new.csv --proba").out == run("predict m t.csv --proba").out
    assert "no column 'sold'" in run("evaluate m new.csv", status=1).err
    write(other.assign(truth=SOLD), "new.csv")
    assert run("evaluate m new.csv --target truth").out == run("evaluate m t.csv").out
    write(TABLE.drop(columns="rooms"), "new.csv")
    assert "new.csv has no column 'rooms'" in run("predict m new.csv", status=1).err


@BOTH_WAYS
@pytest.mark.parametrize(
    ("labels", "in_json"),
    [
        (["2", "10"], [2, 10]),
        (["007", "7"], None),
        (["0.0", "1.0"], [0.0, 1.0]),
        (["+1", "-1"], None),
        (["False", "True"], None),
        (["None", "très\xa0bon"], None),
        ([str(2**64), str(2**64 + 1)], None),
    ],
)
def test_labels_come_back_as_written(run, labels, in_json, way):
    places = (SOLD == "yes").astype(int)
    write(HOMES.assign(sold=np.array(labels)[places]))
    run(f"{TRAIN}{way} --alpha 1e-6")
    printed = run("predict m t.csv").out.splitlines()
    assert np.mean(np.array(printed) == np.array(labels)[places]) > 0.9
    as_json = dict(zip(labels, in_json or labels, strict=True))
    expected = [json.dumps(as_json[label]) for label in printed]
    assert run("predict m t.csv --json").out.splitlines() == expected
    assert json.loads(run("evaluate m t.csv --json").out)["accuracy"] > 0.9


def test_labels_match_across_spellings(run):
    numbers = (SOLD == "yes").astype(int)
    write(HOMES.assign(sold=numbers))
    run(TRAIN)
    assert fastsgd.load("m").score(TABLE, numbers) > 0.9
    write(HOMES.assign(sold=numbers.astype(float)), "new.csv")
    assert run("evaluate m new.csv").out == run("evaluate m t.csv").out
    write(HOMES.assign(sold=["maybe", *numbers[1:]]), "new.csv")
    assert "1 of 300 rows have a label that is not among" in run("evaluate m new.csv").err
    assert "'maybe'" in run(f"{TRAIN} --valid new.csv", status=1).err


@BOTH_WAYS
def test_rows_without_a_target_are_counted(run, way):
    write(HOMES.assign(sold=["", "NA", "null", *SOLD[3:]]))
    for line in (TRAIN + way, "evaluate m t.csv"):
        result = run(line + " --json")
        assert "Left out 3 of 300 rows" in result.err and json.loads(result.out)["rows"] == 297
    assert len(run("predict m t.csv").out.split()) == 300


@BOTH_WAYS
def test_amounts_need_a_task(run, way):
    for amounts in (WORTH, np.arange(300), [f"{k},5" for k in TABLE.rooms]):
        write(HOMES.assign(sold=amounts))
        assert "--task regress" in run(TRAIN + way, status=1).err
    run(f"{TRAIN}{way} --task classify")
    write(HOMES.assign(sold=WORTH))
    run(f"{TRAIN}{way} --task regress")
    assert json.loads(run("evaluate m t.csv --json").out)["r2"] > 0.9
    header, *kept = rows(run("predict m t.csv --keep sold"))
    assert header == ["sold", "prediction"]
    assert [row[1] for row in kept] == run("predict m t.csv").out.split()


@BOTH_WAYS
def test_weights(run, way):
    """Rows of no weight hold the wrong label."""
    write(pd.concat([HOMES.assign(w=2), HOMES.assign(w=0, sold=SOLD[::-1])]), "w.csv")
    summary = run(f"train w.csv --target sold --weight w -o m --json{way}").out
    assert json.loads(summary)["roles"] == ROLES
    assert json.loads(run("evaluate m t.csv --json").out)["accuracy"] > 0.95


def test_keep_is_safe_in_a_spreadsheet(run):
    write(HOMES.assign(sold=np.where(SOLD == "yes", "=yes", "-no")))
    run(TRAIN)
    risky = ["=1+1", "+x", "-2+3", "@a", " =a", "\t=a", "-", "-inf"]
    plain = ["-2", "+1.5e3", "007", "NA", "", 'a,"b"\nc', "a=b"]
    write(TABLE[:15].assign(**{"=id": risky + plain}), "new.csv")
    header, *kept = rows(run("predict m new.csv --keep =id --keep rooms"))
    assert header == ["'=id", "rooms", "prediction"]
    assert [row[0] for row in kept] == [f"'{cell}" for cell in risky] + plain
    assert [row[2] for row in kept] == [f"'{each}" for each in run("predict m new.csv").out.split()]
    header, *kept = rows(run("predict m new.csv --keep rooms --proba"))
    assert header == ["rooms", "'-no", "'=yes"]
    assert (np.array(kept, float)[:, 1:] == chances(run("predict m new.csv --proba"))).all()
    write(TABLE[:0], "new.csv")
    assert run("predict m new.csv --keep rooms").out == "rooms,prediction\n"


@BOTH_WAYS
def test_options_reach_the_encoder(run, way):
    write(HOMES.assign(day=["01/02/2024", "03/04/2024"] * 150))
    options = "--categorical rooms --categorical price --text city --ignore listed --ngrams 2"
    run(f"{TRAIN}{way} {options} --date day=%d/%m/%Y --buckets 4096 --dtype float64")
    encoder, model = fastsgd.load("m")
    roles = ["text", "categorical", "categorical", "ignored", "text", "date"]
    assert list(encoder.roles_.values()) == roles and encoder.ngram_range == (1, 2)
    assert (model.coef_.shape, model.coef_.dtype) == ((1, 4096), np.float64)
    assert "bucket " in run("inspect m").out


@pytest.mark.parametrize(
    "options",
    [
        "--solver auto",
        "--model kernel_svm",
        "--model fm --task classify --stream --valid t.csv --set early_stopping=true",
        "--model polynomial --task classify --compact --jobs 2",
    ],
)
def test_other_models(run, options):
    run(f"{TRAIN} --alpha 1e-3 {options}")
    assert json.loads(run("evaluate m t.csv --json").out)["accuracy"] > 0.8
    assert "categorical" in run("inspect m").out


@pytest.mark.parametrize("way", ["", " --stream", " --valid new.csv", " --solver auto"])
def test_alpha_is_chosen_and_reported(run, way):
    new, _, sold = homes(seed=1)
    write(new.assign(sold=sold), "new.csv")
    line = f"{TRAIN} --alpha auto --scoring neg_log_loss{way}"
    summary, (encoder, model) = json.loads(run(f"{line} --json").out), fastsgd.load("m")
    assert summary["alpha"] == model.alpha_ == json.loads(run("inspect m --json").out)["alpha"]
    assert model.alpha_ in model.alpha_search_["alpha"] and max(model.alpha_search_["score"]) < 0
    assert f"chose alpha {model.alpha_:.3g}" in run(line).err
    if "valid" in way:
        held = {"X_val": encoder.transform(new), "y_val": sold}
        assert clone(model).fit(encoder.transform(TABLE), SOLD, **held).alpha_ == model.alpha_
    if "--s" not in way:
        assert json.loads(run(f"{line} --init m --json").out)["alpha"] == model.alpha_


def test_alpha_and_scoring_are_checked(run):
    assert "a number or auto" in run(f"{TRAIN} --alpha best", status=2).err
    assert "'best'" in run(f"{TRAIN} --alpha auto --scoring best", status=1).err
    assert "--online cannot" in run(f"{TRAIN} --alpha auto --online", status=1).err
    run(TRAIN)
    assert "--init cannot" in run(f"{TRAIN} --alpha auto --init m", status=1).err


@pytest.mark.parametrize("kind", ["TfidfVectorizer", "HashingVectorizer"])
def test_a_vectorizer_reads_the_text_column(run, kind):
    model = make_pipeline(getattr(fastsgd, kind)(), fastsgd.SGDClassifier())
    fastsgd.save(model.fit(TABLE.review, SOLD), "m")
    assert run("predict m t.csv --text review").out.split() == model.predict(TABLE.review).tolist()
    scores = json.loads(run("evaluate m t.csv --text review --target sold --json").out)
    assert scores["accuracy"] == model.score(TABLE.review, SOLD)
    assert "--text. The columns of t.csv are 'city'" in run("predict m t.csv", status=1).err
    assert "--target" in run("evaluate m t.csv --text review", status=1).err
    assert ("lovely" in run("inspect m").out) == (kind == "TfidfVectorizer")


@pytest.mark.parametrize("convert", [pd.DataFrame, np.array])
@pytest.mark.parametrize("encoders", [[], [fastsgd.TableEncoder()]], ids=len)
def test_models_of_plain_numbers(run, convert, encoders):
    X = TABLE[["price", "rooms"]]
    model = make_pipeline(*encoders, fastsgd.LinearRegressor()).fit(convert(X), WORTH)
    fastsgd.save(model if encoders else model[0], "m")
    write(X.assign(y=WORTH)[["price", "y", "rooms"]])
    expected = model.predict(convert(X))
    np.testing.assert_allclose(chances(run("predict m t.csv --target y")), expected, rtol=1e-6)
    if not encoders:
        assert "but a table" in run("predict m t.csv --zero-based", status=1).err


@BOTH_WAYS
@pytest.mark.parametrize("name", ["t.csv", "-", "t.parquet", "t.csv --text review"])
def test_a_table_without_target_lists_its_columns(run, name, way):
    HOMES.to_parquet("t.parquet")
    error = run(f"train {name} -o m{way}", CSV.encode(), status=1).err
    assert "--target" in error and "'city', 'price', 'rooms', 'listed', 'review', 'sold'" in error


def spoilt(name, cell):
    return HOMES.assign(**{name: [*HOMES[name][:250], cell, *HOMES[name][251:]]})


@BOTH_WAYS
@pytest.mark.parametrize(
    ("table", "options", "status", "parts"),
    [
        (spoilt("price", "1,5"), "", 1, ["'price'", "'1,5' in row 251 of t.csv (line 502)"]),
        (HOMES.to_csv(index=False, sep=";", decimal=","), "", 1, ["'price'", "--decimal ,"]),
        (HOMES.assign(listed=["1/2/2024", "3/4/2024"] * 150), "", 1, ["'listed'", "--date"]),
        (CSV.encode("cp1252"), "", 1, ["--encoding"]),
        (CSV + "1,2,3,4,5,6,7\n", "", 1, ["line 602"]),
        (CSV.replace("rooms", "city", 1), "", 1, ["2 columns named 'city'"]),
        (TABLE, "", 1, ["no column 'sold'", "'review'"]),
        (HOMES[:0], "", 1, ["no rows"]),
        (HOMES.assign(sold=""), "", 1, ["None of the 300 rows"]),
        (HOMES.assign(sold="yes"), "", 1, ["2 classes"]),
        (HOMES, " --task regress", 1, ["'sold'", "row 1 of", "not a finite number"]),
        (spoilt("price", -1), " --weight price", 1, ["'price'", "row 251", "0 or more"]),
        (spoilt("price", ""), " --weight price", 1, ["'price'", "row 251", "0 or more"]),
        (HOMES, " --weight sold", 1, ["both the target and the weight"]),
        (HOMES, " --ignore nope", 1, ["no column 'nope'"]),
        (HOMES, " --zero-based", 2, ["--zero-based is for svmlight text"]),
        (HOMES, " --ngrams 0", 2, ["at least 1"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_refusals(run, table, options, status, parts, way):
    write(table)
    error = run(TRAIN + options + way, status=status).err.splitlines()[-1]
    assert all(part in error for part in parts), error
    assert [path.name for path in Path().rglob("*") if path.is_file()] == ["t.csv"]


def test_accents_stored_apart_are_the_same_letters(run):
    text = "café,état\n" + "São Paulo,réglé\nKöln,dû\n" * 10
    Path("whole.csv").write_text(text, "utf-8")
    Path("apart.csv").write_text(unicodedata.normalize("NFD", text), "utf-8")
    run("train whole.csv --target état -o accents")
    for command in ("predict accents {}.csv --proba", "evaluate accents {}.csv"):
        assert run(command.format("apart")) == run(command.format("whole"))


def test_a_workbook_is_called_one(run):
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    assert "Save its table as CSV" in run("train book.xlsx --target y -o m", status=1).err


@BOTH_WAYS
@pytest.mark.parametrize(
    ("spell", "mend"),
    [
        (lambda k: f"{k:,}", "--thousands ,"),
        (lambda k: f"${k:,}", "--thousands ,"),
        (lambda k: f"{k:,}.00".translate(str.maketrans(",.", ".,")), "--decimal , --thousands ."),
    ],
)
def test_the_first_advice_on_grouped_digits_gives_the_numbers(run, spell, mend, way):
    prices = (100_000 + 9973 * TABLE.price).astype(int)
    write(HOMES.assign(price=prices))
    run(TRAIN + way)
    expected = run("predict m t.csv --proba").out
    write(HOMES.assign(price=prices.map(spell)))
    assert f"Pass {mend} if that is {prices[0]}" in run(TRAIN + way, status=1).err
    run(f"{TRAIN}{way} {mend}")
    assert run(f"predict m t.csv --proba {mend}").out == expected


def test_a_target_with_a_unit(run):
    write(HOMES.assign(sold=[f"${worth}" for worth in WORTH]))
    run(f"{TRAIN} --task regress")
    assert json.loads(run("evaluate m t.csv --json").out)["r2"] > 0.9
    write(HOMES.assign(sold=["3 €", *(f"${worth}" for worth in WORTH[1:])]))
    assert "one unit" in run(f"{TRAIN} --task regress", status=1).err


@BOTH_WAYS
def test_no_quotes(run, way):
    reviews = [f'"{text}' if k % 190 == 1 else text for k, text in enumerate(TABLE.city)]
    write("review\tsold\n" + "".join(f"{a}\t{b}\n" for a, b in zip(reviews, SOLD, strict=True)))
    assert "line 3" in (error := run(TRAIN + way, status=1).err) and "--no-quotes" in error
    assert json.loads(run(f"{TRAIN}{way} --no-quotes --json").out)["rows"] == 300
    assert len(run("predict m t.csv --no-quotes").out.split()) == 300


def test_a_model_of_the_first_edition_keeps_the_quotes_that_it_learnt(run):
    write('"x", "city", "y"\n0.00, "Lima", "no"\n')
    model = Path(__file__).parents[1] / "encoders" / "stored" / "padded_quotes.model"
    assert chances(run(f"predict {model} t.csv --proba"))[0] == pytest.approx(0.998936207)


@BOTH_WAYS
@pytest.mark.parametrize("name", ["Total", "All homes"])
@pytest.mark.parametrize(
    ("target", "task"), [(WORTH, "regress"), ((SOLD == "yes").astype(int), "classify")]
)
def test_a_row_of_totals_gets_a_warning(run, target, task, name, way):
    write(HOMES.assign(sold=target))
    assert "warning" not in run(f"{TRAIN}{way} --task {task}").err
    write(HOMES.assign(sold=target).to_csv(index=False) + f"{name},,,,,{target.sum():.1f}\n")
    for line in (f"{TRAIN}{way} --task {task}", "evaluate m t.csv"):
        assert "in row 301 of t.csv (line 602), the sum of the others" in run(line).err


@pytest.mark.parametrize(("row", "name"), [(0, "World"), (150, "World"), (299, "Subtotal")])
def test_a_row_of_totals_may_stand_anywhere(run, row, name):
    homes = HOMES.assign(sold=np.abs(WORTH)).astype({HOMES.columns[0]: str})
    homes.loc[row, "sold"] = homes.sold.drop(row).sum() if name == "World" else 1
    homes.iloc[row, 0] = name
    write(homes)
    told = run(f"{TRAIN} --task regress --ignore {HOMES.columns[0]}").err
    assert "one of totals" in told and f"in row {row + 1} of" in told


def test_a_target_whose_points_seem_to_mark_thousands(run):
    write(HOMES.assign(sold=[f"{k % 9 * 250:,}".replace(",", ".") for k in range(300)]))
    assert "Pass --decimal , --thousands . if that is 1" in run(f"{TRAIN} --task regress").err


@pytest.mark.parametrize("first", ["Win a big prize today", "Lima", "2.5"])
def test_a_label_in_the_first_row_is_no_header(run, first):
    lines = ["spam,Oslo", "ham,Lima"] * 20
    write("\n".join([f"spam,{first}", *lines]))
    assert f"would be 'spam', {first!r}" in run("train t.csv --target spam -o m", status=1).err
    write("\n".join(["spam,city", *lines]))
    run("train t.csv --target spam -o m")


@pytest.mark.parametrize("header", ["\ufeffcity,sold", "city, sold", "City,Sold"])
def test_a_header_that_comes_again_in_another_spelling(run, header):
    write("\n".join(["city,sold", *["Oslo,yes", "Lima,no"] * 9, header, "Oslo,no"]))
    assert "header comes again in row 19" in run(TRAIN, status=1).err


@pytest.mark.parametrize("other", ["yes.", "yes\u200b", "'yes'", "1"])
def test_labels_that_seem_to_be_one(run, other):
    write(HOMES.assign(sold=["yes", other, *SOLD[2:]]))
    assert f"both 'yes' and {other!r}" in run(TRAIN).err


@BOTH_WAYS
def test_files_that_were_joined_or_spell_labels_otherwise(run, way):
    write(HOMES.assign(sold=np.char.title(SOLD)), "b.csv")
    error = run(f"train t.csv b.csv --target sold -o m{way}").err
    assert f"both '{SOLD[0]}' and '{SOLD[0].title()}'" in error
    write(CSV + CSV)
    assert "header comes again in row 301" in run(TRAIN + way, status=1).err


@BOTH_WAYS
def test_missing_holds_for_the_target_too(run, way):
    write(HOMES.assign(sold=["?", *np.where(SOLD == "yes", "NA", "EU")[1:]]))
    for line in (f"{TRAIN}{way} --missing ?", "evaluate m t.csv"):
        assert "Left out 1 of 300 rows" in run(line).err
    assert fastsgd.load("m").classes_.tolist() == ["EU", "NA"]


@BOTH_WAYS
def test_a_column_that_no_longer_fits_is_told_of_once(run, way):
    write(HOMES.sort_values("price"))
    assert "warning" not in run(TRAIN + way).err + run("predict m t.csv").err
    write(HOMES.assign(city=TABLE.city.str.upper()), "new.csv")
    for line in ("predict m new.csv", "evaluate m new.csv", f"{TRAIN}{way} --valid new.csv"):
        error = run(line).err
        assert error.count("warning") == 1 and "Column 'city' does not fit" in error


def test_kept_cells_stay_whole_where_a_spreadsheet_splits_at_semicolons(run):
    run(TRAIN)
    write(TABLE[:2].assign(id=["a;=1+1;", "b\t=2"]), "new.csv")
    lines = run("predict m new.csv --keep id").out.splitlines()[1:]
    assert [line.rpartition(",")[0] for line in lines] == ['"a;=1+1;"', '"b\t=2"']
