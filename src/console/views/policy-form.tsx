import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { severityLanes, takesAll } from "../../protocol/lanes.js";
import type { LaneSpec, SubscriptionSpec } from "../../protocol/resources/subscription.js";
import { Form, useDoing } from "../parts/action.js";
import { Drawer } from "../parts/drawer.js";
import { Text } from "../parts/fields.js";
import type { Subscription } from "../pulse.js";
import { useSession } from "../session.js";

/** The lanes that a subscription has, with those that its spec leaves unsaid. */
export function lanesOf({ lanes = [...severityLanes] }: SubscriptionSpec): LaneSpec[] {
  return lanes.some(takesAll) ? lanes : [...lanes, { name: "rest" }];
}

export function PolicyForm({ subscription, onClose }: { subscription: Subscription; onClose(): void }): JSX.Element {
  const { client } = useSession();
  const doing = useDoing();
  const { name, managedBy } = subscription;
  const [original] = useState(subscription.spec);
  const [spec, setSpec] = useState(original);
  /** What is typed as JSON. While there is some, it is what will be applied. */
  const [text, setText] = useState<string>();
  const lanes = lanesOf(spec);
  const editLane = (index: number, key: "rate" | "delay") => (value: string) =>
    setSpec({ ...spec, lanes: lanes.with(index, { ...(lanes[index] as LaneSpec), [key]: value || undefined }) });

  async function apply(): Promise<void> {
    const wanted = text === undefined ? spec : JSON.parse(text);
    if (JSON.stringify((await client.get("subscriptions", name)).spec) !== JSON.stringify(original))
      throw new Error(`${name} was changed while this form was open. Close it and open it again, to see how.`);
    await client.put("subscriptions", name, wanted);
    onClose();
  }

  return (
    <Drawer title={`The policy of ${name}`} onClose={onClose}>
      <Form doing={doing} deed={apply} label="Apply">
        <p class="quiet">It applies at once, to the backlog too. An empty rate means as fast as it can go.</p>
        {managedBy === "file" && (
          <p class="notice warn">The config file declares this subscription, and wins at the next start or reload.</p>
        )}
        {text === undefined && (
          <>
            {lanes.map((lane, index) => (
              <fieldset key={lane.name} class="toolbar">
                <legend>
                  Lane {lane.name} <code class="quiet">{lane.filter}</code>
                </legend>
                <Text
                  label="Rate"
                  value={lane.rate}
                  onValue={editLane(index, "rate")}
                  hint="no limit, or like 400/min"
                />
                <Text
                  label="Delay"
                  value={lane.delay}
                  onValue={editLane(index, "delay")}
                  hint={spec.delay ?? "none, or like 30s"}
                />
              </fieldset>
            ))}
            <Text
              label="Cap on all lanes"
              value={spec.rate}
              onValue={(rate) => setSpec({ ...spec, rate: rate || undefined })}
              hint="no limit, or like 50/s"
            />
          </>
        )}
        <details>
          <summary>Filters, limits and all else, as JSON</summary>
          <label class="field">
            The whole spec
            <textarea
              class="code"
              rows={18}
              spellcheck={false}
              value={text ?? JSON.stringify(spec, null, 2)}
              onInput={(event) => setText(event.currentTarget.value)}
            />
          </label>
        </details>
      </Form>
    </Drawer>
  );
}
