import { z } from "zod";
import type { SinkType } from "../../broker/extensions.js";
import type { Delivery } from "../../core/delivery/delivery.js";
import { outgoingText } from "../../core/notices/outgoing.js";
import type { Outbound } from "../network/destination.js";
import { batchField } from "../network/sink-fields.js";
import { checkHeaders, headersField } from "./headers.js";
import { connectionFields, credentialFields, credentialSecrets, HttpSink, type Payload } from "./http-sink.js";

const schema = z.strictObject({ ...connectionFields, ...credentialFields, headers: headersField, batch: batchField });

function cloudEvents(deliveries: readonly Delivery[], batched: boolean): Payload {
  const events = deliveries.map(outgoingText).join(",");
  return batched
    ? { contentType: "application/cloudevents-batch+json; charset=utf-8", body: `[${events}]` }
    : { contentType: "application/cloudevents+json; charset=utf-8", body: events };
}

export function webhookSink(outbound: Outbound): SinkType<z.infer<typeof schema>> {
  return {
    schema,
    secrets: credentialSecrets,
    create(options, context) {
      const { batch } = options;
      const headers = Object.fromEntries(checkHeaders(options.headers));
      const render = (deliveries: readonly Delivery[]): Payload => ({
        ...cloudEvents(deliveries, batch !== undefined),
        headers,
      });
      return new HttpSink(options, { batch, render }, outbound, context);
    },
  };
}
