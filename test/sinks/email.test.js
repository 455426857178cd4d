import assert from "node:assert/strict";
import { test } from "node:test";
import { Egress } from "../../dist/adapters/network/egress.js";
import { certificate } from "../support/certificate.js";
import { needsPrograms } from "../support/needs.js";
import { mailServer } from "./mail-server.js";
import { delivered, delivery, sinkOf } from "./rig.js";

const down = { type: "link.down", subject: "Zürich", alarmkey: "z", severitynumber: 21 };
const mailer = (t, options, setting) =>
  sinkOf(t, "email", { from: "Tocsin <tocsin@example.org>", to: "noc@example.org", tls: "none", ...options }, setting);

test("a raise and its clear arrive as one thread, and a retry has the same Message-ID", async (t) => {
  const { server, messages } = await mailServer(t);
  const sink = mailer(t, { server, to: ["noc@example.org", '"Lee, Ana" <ana@example.org>'] });
  const story = [
    delivery(down),
    delivery(down, { attempt: 2 }),
    delivery({ ...down, alarmstate: "cleared" }, { seq: 2 }),
  ];
  for (const item of story) assert.deepEqual(await sink.send(item), delivered);
  const [raise, retry, clear] = messages;
  assert.deepEqual([raise.subject, clear.subject], ["[CRITICAL] Zürich: link.down", "[RESOLVED] Zürich: link.down"]);
  assert.deepEqual(raise.recipients, ["noc@example.org", "ana@example.org"]);
  assert.equal(raise.messageId, retry.messageId);
  assert.notEqual(raise.messageId, clear.messageId);
  assert.match(raise.references, /^<alarm_\w+@example.org>$/);
  assert.equal(raise.references, clear.references);
});

test("an event's text adds no header and does not end the message", async (t) => {
  const { server, messages } = await mailServer(t);
  const data = "a\r\nBcc: other@example.org\r\n.\r\nQUIT";
  await mailer(t, { server, subject: "{{ data }}", text: "{{ data }}" }).send(delivery({ type: "t", data }));
  const [{ subject, text, recipients }] = messages;
  assert.deepEqual([subject, recipients], ["a Bcc: other@example.org . QUIT", ["noc@example.org"]]);
  assert.equal(text.trim().replaceAll("\r", ""), data.replaceAll("\r", ""));
});

test("a lasting no is a refusal, a passing one is waited out, and a partial one is logged", async (t) => {
  const { server } = await mailServer(t);
  const refused = await mailer(t, { server, to: "550@example.org" }).send(delivery(down));
  assert.deepEqual(refused, { outcome: "refused", reason: `${server} answered 550 no` });
  assert.equal((await mailer(t, { server, to: "451@example.org" }).send(delivery(down))).outcome, "unreachable");
  const partly = mailer(t, { server, to: ["550@example.org", "noc@example.org"] });
  assert.deepEqual(await partly.send(delivery(down)), delivered);
  assert.deepEqual(partly.warnings[0].rejected, ["550@example.org"]);
});

test("nothing is sent in the clear unless the spec says so", async (t) => {
  const { server, messages } = await mailServer(t);
  const { outcome, reason } = await mailer(t, { server, tls: undefined }).send(delivery(down));
  assert.deepEqual([outcome, messages.length], ["unreachable", 0]);
  assert.match(reason, /does not offer STARTTLS.*tls: none/);
});

for (const tls of ["starttls", "implicit"]) {
  test(`over ${tls} it checks the certificate and logs in`, needsPrograms("openssl"), async (t) => {
    const { cert, key, certPath } = certificate();
    const { server, messages } = await mailServer(t, { cert, key, secure: tls === "implicit" });
    const send = (more) => mailer(t, { server, tls, username: "noc", password: "right", ...more }).send(delivery(down));
    assert.match((await send({})).reason, /certificate.*as ca/);
    assert.deepEqual(await send({ ca: certPath, password: "hunter2" }), {
      outcome: "unreachable",
      reason: `${server} did not accept the username and password.`,
    });
    assert.deepEqual(await send({ ca: certPath }), delivered);
    assert.deepEqual(
      messages.map(({ secure, user }) => [secure, user]),
      [[true, "noc"]],
    );
  });
}

test("a server that never greets times out", async (t) => {
  const { server } = await mailServer(t, { onConnect: () => sink.clock.fire(30_000) });
  const sink = mailer(t, { server });
  assert.deepEqual(await sink.send(delivery(down)), { outcome: "unreachable", reason: `${server}: no answer in 30s.` });
});

test("mail passes the same guard as webhooks", async (t) => {
  const { server, messages } = await mailServer(t);
  const guarded = { declaredBy: "api", egress: new Egress({ local: false }) };
  assert.throws(() => mailer(t, { server }, guarded), /server: 127.0.0.1 is the broker's own machine/);
  const named = mailer(t, { server: server.replace("127.0.0.1", "localhost") }, guarded);
  assert.match((await named.send(delivery(down))).reason, /own machine/);
  assert.equal(messages.length, 0);
});

test("bad options name their fix", (t) => {
  const server = "127.0.0.1:25";
  assert.throws(() => mailer(t, { server: "localhost" }), /server: .*like mail.example:587/);
  assert.throws(() => mailer(t, { server, to: "a@example.org, b@example.org" }), /to: .*for several, a list/);
  assert.throws(() => mailer(t, { server, username: "noc" }), /password: give both/);
});
