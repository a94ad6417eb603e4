from bench.engines import intarsia_engine


class Engine(intarsia_engine.Engine):
    mode = "patch"
