"""Random calls on a table with derived columns, each of which is checked once it has committed."""

import itertools
import math
import random
import time
from collections import Counter
from functools import partial

import derived_judge as judge
import pyarrow as pa
import pyarrow.compute as pc
from checks import counted
from executors import InOrder
from series import TIMESTAMPTZ, create_series, hour, stream

import intarsia

DEVICES = "abc"
DERIVED = [f"d{number}" for number in range(5)]
# `slot` repeats the hour as a number, so that all engines take the same filters.
SCHEMA = pa.schema(
    {
        "device": pa.string(),
        "ts": TIMESTAMPTZ,
        "seq": pa.int64(),
        "slot": pa.int64(),
        "x": pa.float64(),
        "n": pa.int64(),
    }
)
LOST_TO_A_RIVAL = (intarsia.ConflictError, intarsia.DuplicateKeyError, intarsia.KeyMatchError)


def create_table(root, has_sequence=False, **options):
    if has_sequence:
        options |= {"sequence_column": "seq", "index_granularity": None}
    return create_series(root, schema=SCHEMA, **options)


def is_close(stored, expected):
    if stored is None or expected is None:
        return stored is expected
    return math.isclose(stored, expected, rel_tol=1e-9, abs_tol=1e-6)


class DerivedHistory:
    """`rows` maps each key to its inputs, and `names` a column's first name to its present one.

    Each call takes a handle, so that it can be another call's rival. It changes the model after it
    has returned, and so after its rival has. Only `table` has the code of functions.
    """

    def __init__(self, table, seed, has_sequence=False, other_engine=None):
        self.table, self.random, self.other_engine = table, random.Random(seed), other_engine
        self.has_sequence = has_sequence
        self.rows, self.definitions, self.states = {}, {}, {}
        self.names = {name: name for name in SCHEMA.names}
        self.unused = itertools.count(100)
        self.cutoff = 0
        self.may_be_stale = False
        self.may_lack_function_values = False
        self.waiting_rivals = 0
        self.log = []

    # What the calls are given

    def mode(self):
        return self.random.choice(["rewrite", "patch"])

    def size(self):
        return self.random.choice([1, 2, 5, 40])

    def cells(self, columns=("x", "n")):
        return {name: self.random.choice([None, *range(-4, 5)]) for name in columns}

    def newest_hour(self):
        return max((at for _, at, _ in self.rows), default=0)

    def any_keys(self, first=0, last=None):
        hours = range(first, (self.newest_hour() + 3 if last is None else last) + 1)
        keys = list(itertools.product(DEVICES, hours, range(3 if self.has_sequence else 1)))
        return self.random.sample(keys, min(len(keys), self.size()))

    def free_keys(self):
        return [key for key in self.any_keys() if key not in self.rows] or self.next_keys()

    def next_keys(self):
        return self.any_keys(self.newest_hour() + 1, self.newest_hour() + 8)

    def stored_keys(self):
        return self.random.sample(sorted(self.rows), min(len(self.rows), self.size()))

    def stretch(self):
        """A filter, and the test of a key that says the same."""
        device, first, _ = self.random.choice(sorted(self.rows))
        end = first + self.random.choice([1, 1, 2, 9])
        text = f"device = '{device}' AND slot >= {first} AND slot < {end}"
        return text, lambda key: key[0] == device and first <= key[1] < end

    def arrow(self, rows, only=None):
        columns = SCHEMA.names
        if only:
            columns = ["device", "ts", *["seq"] * self.has_sequence, only]
        dicts = [
            {"device": device, "ts": hour(at), "seq": seq, "slot": at} | cells
            for (device, at, seq), cells in rows.items()
        ]
        data = pa.Table.from_pylist(dicts, SCHEMA).select(columns)
        return data.rename_columns([self.names[name] for name in columns])

    def source(self, rows, only=None):
        """Half of them leave it to a function to let the rival in."""
        data = self.arrow(rows, only)
        return stream(data, self.let_a_rival_in) if self.random.random() < 0.5 else data

    def drawn(self, keys, columns=("x", "n")):
        return {key: self.cells(columns) for key in keys}

    def as_given(self, term):
        if not isinstance(term, judge.Scaled):
            return term and f"CAST({judge.text_of(term, self.names)} AS DOUBLE)"

        def scale(batch):
            self.let_a_rival_in()
            values = batch.column(0).cast(pa.float64()).fill_null(0)
            return pc.add(pc.multiply(values, term.factor), 1)

        reads = [self.names[term.parts[0]]]
        return intarsia.Function(scale, reads=reads, type=pa.float64(), version=str(term.factor))

    # Changes of the model

    def put(self, rows):
        self.rows = self.rows | {key: self.rows.get(key, {}) | rows[key] for key in rows}

    def remove(self, matches):
        self.rows = {key: cells for key, cells in self.rows.items() if not matches(key)}

    # Calls that change rows

    def append(self, table, keys=None):
        rows = self.drawn(keys or self.next_keys())
        table.append(self.source(rows), max_rows_per_row_group=self.random.randint(3, 20))
        self.put(rows)

    def append_late(self, table):
        self.append(table, self.free_keys())

    def write(self, table):
        rows = self.drawn(self.any_keys())
        with table.writer(
            flush="1h", duplicates="last", mode=self.mode(), maintain=False
        ) as writer:
            writer.write(self.arrow(rows))
        self.put(rows)

    def upsert(self, table):
        rows = self.drawn(self.any_keys())
        text, matches = self.stretch() if self.random.random() < 0.5 else (None, lambda _: False)
        table.upsert(self.source(rows), delete_missing=text, mode=self.mode())
        self.remove(matches)
        self.put(rows)

    def update_rows(self, table):
        name = self.random.choice("xn")
        rows = self.drawn(self.stored_keys(), [name])
        options = {
            "expected_version": table.version(),
            "on_conflict": "rebase",
            "mode": self.mode(),
        }
        table.update_rows(self.source(rows, name), columns=[self.names[name]], **options)
        self.put(rows)

    def set_columns(self, table):
        name = self.random.choice("xn")
        rows = self.drawn(self.stored_keys(), [name])
        table.set_columns(self.source(rows, name), mode=self.mode())
        self.put(rows)

    def update_where(self, table):
        (text, matches), name = self.stretch(), self.random.choice("xn")
        cells = self.cells([name])
        table.update_where(text, {self.names[name]: cells[name]}, mode=self.mode())
        self.put(dict.fromkeys(filter(matches, self.rows), cells))

    def backfill(self, table):
        (text, matches), value, before = self.stretch(), next(self.unused), self.rows

        def compute(batch):
            self.let_a_rival_in()
            return pa.repeat(value, len(batch))

        options = {"mode": self.mode(), "executor": self.random.choice([None, InOrder()])}
        table.backfill(compute, reads=["slot"], columns=[self.names["n"]], filter=text, **options)
        filled = [key for key in before if matches(key) and key in self.rows]
        if self.rows is not before:
            # Which of its cells a rival keeps is the matter of test_backfill_rivals.py.
            stored = self.inputs_of(self.read(table))
            filled = [key for key in filled if stored[key]["n"] == value]
        self.put({key: {"n": value} for key in filled})

    def delete_where(self, table):
        text, matches = self.stretch()
        table.delete_where(text, self.random.choice(["copy-on-write", "merge-on-read"]))
        self.remove(matches)

    def delete_by_equality(self, table):
        keys = self.stored_keys()[:5]
        columns = ["device", "ts", *["seq"] * self.has_sequence]
        doomed = self.arrow({key: {} for key in keys}).select(columns)
        table.delete_by_equality(stream(doomed, self.let_a_rival_in), columns)
        self.remove(keys.__contains__)

    def overwrite(self, table):
        text, matches = self.stretch()
        keys = [key for key in self.rows if matches(key)][::2] + self.free_keys()[:2]
        rows = self.drawn(keys)
        table.overwrite(self.source(rows), text)
        self.remove(matches)
        self.put(rows)
        self.written_anew |= rows.keys()

    # Definitions

    def define(self, table, count=1):
        given = {}
        for name in self.random.sample(DERIVED, count):
            readable = ["x", "n", *[d for d in DERIVED if d < name and d in self.names] * 2]
            if table is self.table and self.random.random() < 0.3:
                given[name] = judge.Scaled(
                    self.random.randint(2, 4), (self.random.choice(readable),)
                )
            else:
                given[name] = judge.draw_term(self.random, readable)
        self.derive(table, given)

    def forget(self, table):
        self.derive(table, {self.random.choice(sorted(self.names.keys() & DERIVED)): None})

    def derive(self, table, given=None):
        given = given or {}
        columns = {self.names.get(name, name): self.as_given(term) for name, term in given.items()}
        executor = self.random.choice([None, None, InOrder()])
        self.log[-1] += f" {columns}"
        table.derive(columns, mode=self.mode(), replace=True, executor=executor)
        self.names = {name: name for name in given} | self.names
        self.definitions = {name: t for name, t in (self.definitions | given).items() if t}
        if table is self.table:
            self.may_be_stale = self.may_lack_function_values = False

    def rename(self, table):
        name = self.random.choice(sorted(self.names.keys() & {"x", "n", *DERIVED}))
        new_name = f"{name}_{next(self.unused)}"
        table.update_schema().rename_column(self.names[name], new_name).commit()
        self.names[name] = new_name

    # Upkeep and history

    def fold(self, table):
        table.fold()

    def optimize(self, table):
        table.optimize()

    def maintain(self, table):
        self.waiting_rivals = 0  # It is several commits, and a rival may come after the repair.
        table.maintain()
        self.may_be_stale = self.may_be_stale and table is not self.table

    def retain(self, table):
        self.waiting_rivals = 0
        self.cutoff += 2
        age = time.time() - hour(self.cutoff - 0.5).timestamp()
        table.set_properties({"intarsia.retention": f"{int(age)}s"})
        table.maintain(derive=False, fold=False, optimize=False)
        table.set_properties({"intarsia.retention": None})
        self.remove(lambda key: key[1] < self.cutoff)

    def expire(self, table):
        table.expire_snapshots(keep_last=self.random.randint(1, 4))

    def roll_back(self, table):
        kept = {snapshot["snapshot-id"] for snapshot in table.metadata()["snapshots"]}
        snapshot = self.random.choice([one for one in self.states if one in kept][-5:])
        table.rollback(snapshot)
        self.rows = self.states[snapshot]
        self.may_be_stale = self.may_lack_function_values = True

    # Another engine. Its values are new to the table, so no patch takes them for carried ones.

    def they_append(self, table):
        keys = self.random.choice([self.free_keys, self.next_keys])()
        rows = {key: dict.fromkeys("xn", next(self.unused)) for key in keys}
        self.other_engine.append(table, self.arrow(rows))
        self.put(rows)
        self.may_be_stale = True

    def they_delete(self, table):
        text, matches = self.stretch()
        self.other_engine.delete(table, text)
        self.remove(matches)
        self.may_be_stale = True

    def they_update(self, table):
        (text, matches), value = self.stretch(), next(self.unused)
        self.other_engine.update(table, text, self.names["x"], float(value))
        self.put({key: {"x": value} for key in self.rows if matches(key)})
        self.may_be_stale = True

    def they_tidy(self, table):
        self.other_engine.tidy(table)
        self.may_be_stale = True

    # The course of a history

    def calls(self, is_rival):
        if len(self.rows) < 12:
            return [self.append]
        edits = [self.append, self.append_late, self.write, self.upsert, self.update_rows]
        edits += [self.set_columns, self.update_where, self.backfill, self.delete_where]
        calls = [*edits, self.overwrite, self.define, self.derive] * 2
        calls += [self.define, self.forget, self.fold, self.optimize, self.maintain]
        calls += [self.expire, self.roll_back, self.retain]
        if not is_rival:
            calls += [self.rename]
        if self.other_engine is None or self.other_engine.reads_equality_deletes:
            calls += [self.delete_by_equality] * 2
        if self.other_engine is not None:
            calls += [self.they_append, self.they_delete, self.they_update] * 3 + [self.they_tidy]
        return calls

    def let_a_rival_in(self):
        if self.waiting_rivals == 0:
            return
        later, self.waiting_rivals = self.waiting_rivals - 1, 0
        self.had_rival = self.may_lack_function_values = True
        rival = intarsia.Table.open(self.table.root())
        call = self.random.choice(self.calls(is_rival=True))
        self.log.append(f"  its rival: {call.__name__}")
        call(rival)
        self.check(rival)
        self.waiting_rivals = later

    def step(self, call=None):
        self.waiting_rivals = 0 if call else self.random.choice([0, 0, 1, 1, 2])
        call = call or self.random.choice(self.calls(is_rival=False))
        self.log.append(getattr(call, "func", call).__name__)
        self.had_rival, self.written_anew = False, set()
        rows, definitions = self.rows, self.definitions
        was_complete = not self.may_be_stale and not self.may_lack_function_values
        try:
            with counted() as growth:
                call(self.table)
        except LOST_TO_A_RIVAL:
            if not self.had_rival:
                raise
            self.log.append("  it lost")
        self.waiting_rivals = 0
        self.table.refresh()
        self.check(self.table)
        if was_complete and not self.had_rival:
            assert growth["cells_computed"] <= self.cells_in_reach(call, rows, definitions)

    def run(self, steps):
        try:
            self.step(self.append)
            for _ in range(2):
                self.step(partial(self.define, count=3))
            for _ in range(steps):
                self.step()
            self.step(self.derive)
            self.step(self.fold)
        except Exception as failure:
            failure.add_note("\n".join(self.log))
            raise

    # Checks

    def read(self, table):
        """In key order, under the columns' first names."""
        stored = table.scan(list(self.names.values())).to_arrow().rename_columns(list(self.names))
        return stored.sort_by([(name, "ascending") for name in ("device", "ts", "seq")])

    @staticmethod
    def inputs_of(stored):
        columns = stored.select(["device", "slot", "seq", "x", "n"]).to_pydict().values()
        return {tuple(key): {"x": x, "n": n} for *key, x, n in zip(*columns, strict=True)}

    def cut_by_retention(self, term, keys):
        gone = set(itertools.product(DEVICES, range(self.cutoff)))
        return set(judge.keys_within(keys, judge.reach(term, self.definitions, keys, gone)))

    def check(self, table):
        stored, keys = self.read(table), sorted(self.rows)
        assert (self.inputs_of(stored), len(stored)) == (self.rows, len(keys))
        self.states[table.metadata()["current-snapshot-id"]] = self.rows
        stale = {row["name"]: row["stale_rows"] for row in table.derived().to_pylist()}
        assert stale.keys() == {self.names[name] for name in self.definitions}
        functions = {name for name, t in self.definitions.items() if isinstance(t, judge.Scaled)}
        for name, expected in judge.from_scratch(stored, self.definitions).items():
            term, stale_rows = self.definitions[name], stale[self.names[name]]
            cut = self.cut_by_retention(term, keys)
            wrong = {
                key: (value, right)
                for key, value, right in zip(keys, stored[name].to_pylist(), expected, strict=True)
                if key not in cut and not is_close(value, right)
            }
            if self.may_be_stale:
                # Only a function's code can tell what will become of the cells that rest on it.
                rests_on_function = judge.columns_behind(term, self.definitions) & functions
                assert rests_on_function or len(wrong) <= stale_rows, (name, term, wrong)
            elif name in functions and self.may_lack_function_values:
                assert all(value is None for value, _ in wrong.values()), (name, term, wrong)
                assert stale_rows == stored[name].null_count, (name, term)
            else:
                assert (wrong, stale_rows) == ({}, 0), (name, term)
        if table.metadata()["format-version"] == 3:
            ids = Counter(table.scan(["_row_id"]).to_arrow()[0].to_pylist())
            assert len(ids) == len(keys) and None not in ids

    def cells_in_reach(self, call, rows_before, definitions_before):
        """The most cells that the call which has just returned had reason to compute."""
        if call in (self.retain, self.roll_back):
            return 0
        keys = sorted(self.rows)
        changed = self.written_anew | {
            key for key in {*keys, *rows_before} if self.rows.get(key) != rows_before.get(key)
        }
        pairs = {key[:2] for key in changed}
        redefined = {
            name for name, t in self.definitions.items() if definitions_before.get(name) != t
        }
        cells = 0
        for name in self.definitions:
            if judge.columns_behind(name, self.definitions) & redefined:
                # With an executor, once before each function that it rests on, and once after.
                behind = judge.columns_behind(self.definitions[name], self.definitions)
                rounds = 1 + sum(isinstance(self.definitions.get(b), judge.Scaled) for b in behind)
                cells += rounds * len(keys)
            else:
                reached = judge.reach(name, self.definitions, keys, pairs)
                cells += len(judge.keys_within(keys, reached))
        # These may fill their new rows first, and then change the rows that those rest on.
        return 2 * cells if call in (self.upsert, self.write, self.overwrite) else cells
