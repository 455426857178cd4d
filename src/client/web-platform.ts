import type { Platform } from "./platform.js";

interface WebSocketLike {
  onopen: () => void;
  onmessage: (message: { data: string }) => void;
  onclose: () => void;
  send(text: string): void;
  close(): void;
}

export function webPlatform(): Platform {
  const { WebSocket } = globalThis as unknown as { WebSocket: new (url: string) => WebSocketLike };
  // Browsers slow timers down, most of all in a hidden tab, and leave messages alone.
  const { port1, port2 } = new MessageChannel();
  const due: (() => void)[] = [];
  Object.assign(port1, { onmessage: () => due.shift()?.() });
  return {
    async exchange({ url, ...request }) {
      const response = await fetch(url, { ...request, redirect: "error" });
      return { status: response.status, chunks: chunksOf(response) };
    },
    open(url, events) {
      const socket = new WebSocket(url);
      socket.onopen = events.opened;
      socket.onmessage = ({ data }) => events.frame(data);
      socket.onclose = () => events.closed("the connection closed");
      return { send: (text) => socket.send(text), close: () => socket.close(), destroy: () => socket.close() };
    },
    soon(callback) {
      due.push(callback);
      port2.postMessage(0);
    },
    close: () => port1.close(),
  };
}

async function* chunksOf({ body }: Response): AsyncGenerator<string> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let step = await reader?.read(); step && !step.done; step = await reader?.read()) yield step.value;
}
