// @ts-check

/** @typedef {{code: string, name?: string, outcome?: "notRun" | "failed" | "unknown", detail?: string}} Refusal An error as the protocol has it. */

export class GatewayError extends Error {
  /** @param {Refusal} refusal */
  constructor({ code, name, outcome, detail }) {
    super((name ?? code) + (detail ? `: ${detail}` : ""));
    this.name = "GatewayError";
    this.code = code;
    this.registered = name;
    this.outcome = outcome;
  }
}
