import type { JSX } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { checkPattern } from "../../protocol/names.js";
import { TocsinError } from "../../protocol/problem.js";
import { linkWith, type Params } from "../place.js";
import { usePulse } from "../pulse.js";
import { useSession } from "../session.js";

interface Props {
  readonly label: string;
  readonly value: string | undefined;
  onValue(value: string): void;
  readonly hint?: string | undefined;
}

export function Text({ label, value = "", onValue, hint }: Props): JSX.Element {
  return (
    <label class="field">
      {label}
      <input value={value} placeholder={hint} onInput={(event) => onValue(event.currentTarget.value)} />
    </label>
  );
}

/** `options` are labels by value. A value that is none of them, as a link may carry, is offered too. */
export function Choice({ label, value = "", onValue, options }: Props & { options: Params }): JSX.Element {
  const all = Object.hasOwn(options, value) ? options : { ...options, [value]: value };
  return (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => onValue(event.currentTarget.value)}>
        {Object.entries(all).map(([each, words]) => (
          <option key={each} value={each}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Links that set one parameter of the view. The first stands for its absence. */
export function Tabs({
  name,
  value = "",
  options,
}: {
  name: string;
  value: string | undefined;
  options: Params;
}): JSX.Element {
  return (
    <nav class="tabs" aria-label="Parts of this view">
      {Object.entries(options).map(([each, words]) => (
        <a key={each} href={linkWith({ [name]: each })} aria-current={each === value ? "true" : undefined}>
          {words}
        </a>
      ))}
    </nav>
  );
}

interface CheckedProps extends Props {
  check(text: string): unknown;
  /** Hears whether what is in the field is what `onValue` last heard. */
  onSettled?(isSettled: boolean): void;
  readonly suggestions?: readonly string[];
  readonly class?: string;
}

const typingMs = 250;

/** Checks its text as it is typed, says what is wrong with it, and passes on only what is right. */
function Checked({
  label,
  value = "",
  onValue,
  onSettled,
  hint,
  check,
  suggestions,
  class: kind = "",
}: CheckedProps): JSX.Element {
  const [text, setText] = useState(value);
  const [fault, setFault] = useState<string>();
  const passed = useRef(value);
  const id = useId();
  useEffect(() => {
    if (value !== passed.current) setText(value);
    passed.current = value;
  }, [value]);
  useEffect(() => onSettled?.(text.trim() === value), [text, value]);
  useEffect(() => {
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const wanted = text.trim();
      let refusal: string | undefined;
      try {
        if (wanted) await check(wanted);
      } catch (error) {
        if (error instanceof TocsinError && error.kind === "invalid") refusal = error.message;
      }
      if (!isCurrent) return;
      setFault(refusal);
      if (refusal !== undefined || wanted === passed.current) return;
      passed.current = wanted;
      onValue(wanted);
    }, typingMs);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [text]);
  return (
    <div class={`field ${kind}`}>
      <label for={id}>{label}</label>
      <input
        id={id}
        class="code"
        value={text}
        placeholder={hint}
        list={suggestions && `${id}-list`}
        spellcheck={false}
        autocapitalize="off"
        autocomplete="off"
        aria-invalid={fault !== undefined}
        aria-describedby={`${id}-fault`}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
      <span id={`${id}-fault`} class="fault" aria-live="polite">
        {fault}
      </span>
    </div>
  );
}

type Given = Pick<CheckedProps, "value" | "onValue" | "onSettled">;

/** The broker's own parser judges it. */
export function FilterField(props: Given): JSX.Element {
  const { client } = useSession();
  const hint = "e.g. severitynumber >= 17 AND subject LIKE 'core-%'";
  return <Checked {...props} label="Filter" class="wide" hint={hint} check={(text) => client.evaluate(text, {})} />;
}

export function ChannelField(props: Given): JSX.Element {
  const names = usePulse()
    .data?.channels.slice(0, 200)
    .map(({ name }) => name);
  return <Checked {...props} label="Channel" hint="*" check={checkPattern} suggestions={names ?? []} />;
}
