import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./parts/icon.js";
import { Command } from "./parts/panel.js";

interface Props {
  readonly refusal: string | undefined;
  onToken(token: string, keep: boolean): void;
}

export function SignIn({ refusal, onToken }: Props): JSX.Element {
  const [token, setToken] = useState("");
  const [keep, setKeep] = useState(false);
  const submit = (event: Event): void => {
    event.preventDefault();
    onToken(token.trim(), keep);
  };
  return (
    <main class="gate">
      <form class="panel padded stack" onSubmit={submit}>
        <h1 class="brand">
          <Icon name="bell" /> Sign in to Tocsin
        </h1>
        {refusal && (
          <p class="notice bad" role="alert">
            {refusal}
          </p>
        )}
        <label class="field">
          Token
          <input type="password" required value={token} onInput={(event) => setToken(event.currentTarget.value)} />
        </label>
        <label class="check">
          <input type="checkbox" checked={keep} onChange={() => setKeep(!keep)} /> Stay signed in on this device
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="quiet">An administrator makes a token with:</p>
        <Command>tocsin token issue NAME --role ROLE</Command>
      </form>
    </main>
  );
}
