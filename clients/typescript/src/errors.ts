/** Every error that this package raises. `message` says what to change. */
export class TransomError extends Error {
  override readonly name = "TransomError";

  constructor(
    /** One of the API's stable codes, such as `session_not_found`. */
    readonly code: string,
    message: string,
    /** Facts for programs: the answer's `status` and other fields, and any `idempotency_key`. */
    readonly extra: Readonly<Record<string, unknown>> = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof TransomError && codes.includes(error.code);
}

/** For `catch`: an error with one of these codes gives `undefined`, and any other is raised. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
  };
}
