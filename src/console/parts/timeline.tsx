import type { ComponentChildren, JSX } from "preact";
import { timeOf } from "../format.js";

export interface Step {
  readonly at?: string | undefined;
  readonly title: ComponentChildren;
  readonly detail?: ComponentChildren;
}

export function Timeline({ steps }: { steps: readonly Step[] }): JSX.Element {
  return (
    <ol class="timeline">
      {steps.map(({ at, title, detail }, index) => (
        <li key={index}>
          <div>
            <strong>{title}</strong> {detail && <small>{detail}</small>}
          </div>
          {at && <time dateTime={at}>{timeOf(at)}</time>}
        </li>
      ))}
    </ol>
  );
}
