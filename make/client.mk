# The TypeScript client. Where Node is missing, `test`, `lint` and `format` leave it out.

CLIENT := clients/typescript
CLIENT_MODULES := $(CLIENT)/node_modules/.installed

.PHONY: client client-tables test-client test-browser lint-client format-client dashboard

ifneq ($(shell command -v node),)
test: test-client
lint: lint-client
format: format-client
endif
test-all: test-browser

$(CLIENT_MODULES): $(CLIENT)/package.json
	cd $(CLIENT) && npm install --silent --no-audit --no-fund
	@touch $@

client: $(CLIENT_MODULES)
	cd $(CLIENT) && npm run --silent build

client-tables: build-tests $(HAVE)/demo-data
	rm -rf $(CLIENT)/build/tables
	$(BIN)/python $(CLIENT)/test/tables.py $(CLIENT)/build/tables
	$(BIN)/python examples/demo.py $(CLIENT)/build/tables/weather >/dev/null

test-client: client client-tables
	cd $(CLIENT) && npm run --silent test

test-browser: client client-tables
	cd $(CLIENT) && npm run --silent test:browser

# The tests import the built package, as its users do.
lint-client: client
	cd $(CLIENT) && npm run --silent lint

format-client: $(CLIENT_MODULES)
	cd $(CLIENT) && npx biome check --write .

dashboard: client build $(HAVE)/demo-data
	rm -rf build/dashboard
	cp -r $(CLIENT)/example build/dashboard
	cp -r $(CLIENT)/dist/standalone build/dashboard/intarsia
	$(BIN)/python examples/demo.py build/dashboard/weather >/dev/null
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory build/dashboard 8000
