# The tests in which data crosses to pyarrow or DuckDB, beside the oldest versions of both.

OLDEST := $(VENV)/oldest
BESIDE_OLDEST := $(addprefix tests/python/test_,$(addsuffix .py, \
  backfill bindings command_sql durations filters importing join_asof own_tools round_trips \
  session session_safety sources types writer))

.PHONY: test-oldest

test-all: test-oldest

test-oldest: build $(HAVE)/oldest $(HAVE)/duckdb-judge
	$(OLDEST)/bin/python -m pytest -n $(JOBS) --maxprocesses 4 --dist worksteal \
	  -m "not spark and not servers" $(BESIDE_OLDEST) $(ARGS)

$(HAVE)/oldest: pyproject.toml | $(HAVE)/pip
	test -x $(OLDEST)/bin/python || $(BIN)/python -m venv $(OLDEST)
	$(PIP) --python $(OLDEST)/bin/python install --no-compile --group oldest -C wheel.cmake=false \
	  --editable .
	@touch $@
