// @ts-check

/** @typedef {{code: string, registered?: string, outcome?: "notRun" | "failed" | "unknown", detail?: string}} Refusal An error as the protocol has it. */

export class GatewayError extends Error {
  /** @param {Refusal} refusal */
  constructor({ code, registered, outcome, detail }) {
    super((registered ?? code) + (detail ? `: ${detail}` : ""));
    this.name = "GatewayError";
    this.code = code;
    this.registered = registered;
    this.outcome = outcome;
  }
}
