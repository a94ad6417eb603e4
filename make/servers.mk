# The tests and benchmarks that need MinIO, SeaweedFS or Ray. They start these on loopback.

SERVERS := $(VENV)/servers
# Behaviour tests that run a second time, with their tables on MinIO.
ON_MINIO := $(addprefix tests/python/test_,$(addsuffix .py, \
  add_columns append backfill catalog changes coverage create_and_open delete erase expire indexes \
  maintain optimize overwrite owning_history patches properties_and_history rebase row_lineage scan session \
  set_columns update_rows update_schema upgrade upsert vacuum_and_verify writer))

.PHONY: test-servers bench-servers

test-all: test-servers

test-servers: build $(HAVE)/test $(HAVE)/ray $(HAVE)/servers
	$(BIN)/python -m pytest -m servers $(ARGS)
	$(BIN)/python -m pytest --on-minio -r fE -m "not spark and not servers" $(ON_MINIO) $(ARGS)

bench-servers: build $(HAVE)/test $(HAVE)/bench $(HAVE)/ray $(HAVE)/servers
	$(BIN)/python -m bench.object_store
	$(BIN)/python -m bench.cluster

$(HAVE)/ray: pyproject.toml | $(HAVE)/pip
	$(INSTALL) --group ray
	@touch $@

$(HAVE)/servers: | $(HAVE)/pip
	@command -v micromamba >/dev/null || { echo "MinIO and SeaweedFS come from conda-forge: install micromamba."; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(SERVERS)" --override-channels \
	  --channel conda-forge minio-server seaweedfs
	@touch $@
