// Every recorded call, through every kind of place.
import { after, describe, test } from "node:test";
import * as client from "intarsia";
import { CASES, checkOutcomes, TABLES } from "./answers.js";
import { runCases } from "./cases.js";
import { serve } from "./server.js";

const servers = {
  "a server with ranges": await serve(TABLES),
  "a server without ranges": await serve(TABLES, { ignoresRanges: true, missing: "page" }),
};
after(() => {
  for (const server of Object.values(servers)) server.close();
});

const places = Object.entries(servers).map(([name, { url }]) => [name, url]);
for (const [place, root] of [["a folder", TABLES], ...places]) {
  describe(`the client answers as the engine does, from ${place}`, () => {
    for (const [name, cases] of Object.entries(CASES)) {
      const location = `${root}/${name}`;
      test(name, async () =>
        checkOutcomes(location, cases, await runCases(client, location, cases)),
      );
    }
  });
}
