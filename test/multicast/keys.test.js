import assert from "node:assert/strict";
import { createDecipheriv } from "node:crypto";
import { once } from "node:events";
import { test } from "node:test";
import { findGroups, joinGroup } from "tocsin/multicast";
import { publishProof, Seal } from "../../dist/adapters/multicast/seal.js";
import { openSockets } from "../../dist/adapters/multicast/sockets.js";
import { Packer } from "../../dist/core/multicast/fragments.js";
import { encodeMessage } from "../../dist/core/multicast/messages.js";
import { parseGroupAddress } from "../../dist/protocol/resources/group.js";
import { allow, guardedBroker } from "../access/rig.js";
import { eventually } from "../support/eventually.js";
import { listen, loopbackGroup, member, take } from "./loopback.js";
import { seeded } from "./simulator.js";

const roles = {
  screen: { allow: [allow("subscribe", "network")] },
  pump: { allow: [allow("subscribe", "network"), allow("publish", "network", "type = 'reading'")] },
  narrow: { allow: [allow("subscribe", "network", "type = 'reading'")] },
  guest: { allow: [allow("subscribe", "network")] },
};

async function guarded(t, spec) {
  const broker = await guardedBroker(t, { roles, groups: { lan: loopbackGroup(spec) } });
  const clientOf = async (role) => (await broker.admin.issue(role, [role])).connect();
  return { ...broker, clientOf, status: async () => (await broker.admin.ok("GET", "/v1/groups/lan")).status };
}

for (const encrypt of [false, true]) {
  test(`a datagram opens once, unchanged, and from where it was sealed (encrypt: ${encrypt})`, () => {
    const key = Buffer.alloc(32, 7);
    const keys = { session: 5, key: key.toString("base64"), settings: { encrypt } };
    const [sender, receiver] = [1, 2].map((number) => new Seal({ ...keys, number }));
    const source = Buffer.from("127.0.0.1:4000");
    const packet = { kind: "data", seq: 1, payload: Buffer.from("the pump has stopped") };
    const datagram = sender.close(packet, source);
    assert.equal(datagram.includes("pump"), !encrypt);

    assert.equal(datagram.toString("hex", 0, 20), `544d010${+encrypt}00000005000000010000000000000001`);
    const documented = createDecipheriv("aes-256-gcm", key, datagram.subarray(8, 20));
    documented.setAuthTag(datagram.subarray(-16));
    documented.setAAD(Buffer.concat([source, datagram.subarray(0, encrypt ? 20 : -16)]));
    if (encrypt) assert.ok(documented.update(datagram.subarray(20, -16)).includes("pump"));
    documented.final();

    const random = seeded(3);
    const refusals = new Set();
    for (let round = 0; round < 3000; round++) {
      const at = Math.floor(random() * datagram.length);
      const mangled = Buffer.from(round % 3 === 0 ? datagram.subarray(0, at) : datagram);
      mangled[at] ^= 1 + Math.floor(random() * 255);
      refusals.add(receiver.open(mangled, source));
    }
    assert.deepEqual([...refusals].sort(), ["forged", "malformed", "stray"]);
    assert.equal(receiver.open(datagram, Buffer.from("127.0.0.1:4001")), "forged");
    assert.deepEqual(receiver.open(datagram, source), { from: 1, packet });
    assert.equal(receiver.open(datagram, source), "replayed");
  });
}

test("roles decide who finds a group, who gets its key, and what a member may publish", async (t) => {
  const { clientOf, as } = await guarded(t, { roles: ["screen", "pump", "narrow"] });
  await as().refused(401, /token/, "POST", "/v1/groups/lan/members", { member: "a" });
  await assert.rejects(joinGroup(await clientOf("narrow"), { group: "lan" }), /may not .*all of network/);
  const guest = await clientOf("guest");
  await assert.rejects(joinGroup(guest, { group: "lan" }), /It is for the roles screen, pump/);
  assert.deepEqual(await findGroups(guest), []);

  const screen = await member(t, await clientOf("screen"), { group: undefined, role: "screen" });
  const pump = await member(t, await clientOf("pump"));
  await assert.rejects(screen.publish({ type: "reading" }), { kind: "forbidden" });
  await assert.rejects(pump.publish({ type: "order" }), { kind: "forbidden" });
  await pump.publish({ type: "reading", id: "allowed" });
  assert.equal((await take(screen, 1))[0].event.id, "allowed");
});

test("revoking a token replaces the key, ends its membership, and costs the others nothing", async (t) => {
  const { clientOf, admin } = await guarded(t);
  const keyNow = async () => (await admin.ok("POST", "/v1/groups/lan/members", { member: "probe" })).key;
  const [screen, guest] = [await member(t, await clientOf("screen")), await member(t, await clientOf("guest"))];
  const revoked = listen(guest);
  const key = await keyNow();
  assert.equal(await keyNow(), key);
  await admin.ok("POST", "/v1/tokens/revoke", { subject: "guest" });
  await admin.ok("POST", "/v1/channels/network/events", { type: "secret" });
  await assert.rejects(revoked.ended, { kind: "unauthenticated" });
  assert.deepEqual(revoked.records, []);
  assert.notEqual(await keyNow(), key);
  assert.equal((await take(screen, 1))[0].event.type, "secret");
});

test("a gateway counts and drops bad datagrams, and stores only a publish that has its member's proof", async (t) => {
  const { admin, status } = await guarded(t);
  const ticket = await admin.ok("POST", "/v1/groups/lan/members", { member: "probe" });
  const address = parseGroupAddress(ticket.address);
  const { own, group } = await openSockets(address, "127.0.0.1", 0);
  t.after(() => Promise.all([own, group].map((socket) => once(socket.close(), "close"))));
  const seal = new Seal(ticket);
  const sealed = (seq, type, secret) => {
    const lines = [JSON.stringify({ type })];
    const packer = new Packer();
    packer.push(
      encodeMessage({ is: "publish", number: 1, oldest: 1, proof: publishProof(secret, 1, 1, lines) }, lines),
    );
    return seal.close({ kind: "data", seq, payload: packer.take() }, Buffer.from(`127.0.0.1:${own.address().port}`));
  };
  const [unproven, proven] = [sealed(1, "unproven", ticket.key), sealed(2, "proven", ticket.secret)];
  for (const datagram of ["hello", proven.subarray(0, 30), proven.subarray(0, -1), unproven, proven, proven])
    own.send(datagram, address.port, address.host);

  await eventually(async () => {
    const { stray, malformed, forged, replayed } = (await status()).counts;
    assert.deepEqual({ stray, malformed, forged, replayed }, { stray: 1, malformed: 1, forged: 2, replayed: 1 });
    const { items } = await admin.ok("GET", "/v1/channels/network/events");
    assert.deepEqual(
      items.map(({ event }) => event.type),
      ["proven"],
    );
  });
});
