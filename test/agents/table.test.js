import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { readTable } from "../../dist/core/agent/table.js";

test("a table reads the same however it was saved", () => {
  const wanted = { ups: { device: "ups", most: 40, note: "a, b" }, "007": { device: "007", most: 1.5, note: true } };
  for (const text of [
    'device,most,note\nups,40,"a, b"\n007,1.5,true',
    '\uFEFF\r\nDevice; Most ;NOTE;\r\n\r\nups;40;a, b;\r\n"007";1.5;TRUE;\r\n;;;\r\n',
    "sep=\t\rdevice\tmost\tnote\rups\t40\ta, b\r007\t1.5\ttrue\r",
  ]) {
    assert.deepEqual(readTable(text), wanted);
  }
  assert.deepEqual(Object.keys(readTable("a,b\n1,x", "B")), ["x"]);
});

test("a table that is unclear is refused", () => {
  assert.throws(() => readTable(""), /it is empty/);
  assert.throws(() => readTable('a,b\n1,"x\n2,y'), /line 2 has a quote/);
  assert.throws(() => readTable("a,b\n1,x\n1,y"), /two rows have the key "1"/);
  assert.throws(() => readTable("a,b\n1,x,y"), /more cells/);
  assert.throws(() => readTable("name,b\n1,x", "nme"), /Did you mean "name"/);
});

test("any quoted cell comes back as it was written", () => {
  const cell = fc.string({ unit: fc.constantFrom(...'ab,;"\n\t é'), minLength: 1 });
  const property = fc.property(cell, cell, (one, two) => {
    const quoted = [one, two].map((text) => `"${text.replaceAll('"', '""')}"`);
    assert.deepEqual(readTable(`k,x,y\nrow,${quoted}\n`).row, { k: "row", x: one, y: two });
  });
  fc.assert(property, { seed: 6 });
});
