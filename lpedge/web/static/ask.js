// Requests that a page makes for itself.

const PATIENCE_MS = 5000;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The response, or a Refusal whose message can be shown. */
export async function ask(url, { headers = {}, ...options } = {}) {
  let response;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    response = await fetch(url, { ...options, signal, headers: { ...headers, "X-Requested-With": "fetch" } });
    if (response.ok) return response;
    throw new Refusal((await response.json()).error, response.status);
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal("No connection to the box.", response?.status);
  }
}

/** Runs `job` again and again, one at a time, and only while somebody can see the page. */
export async function repeat(everyMs, job) {
  for (;;) {
    const began = performance.now();
    if (document.hidden) {
      await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    }
    await job().catch(console.warn);
    await new Promise((wake) => setTimeout(wake, Math.max(20, everyMs - (performance.now() - began))));
  }
}
