/** What an error response says besides its message. `lacking` has the dependencies that a refused plan is missing. */
export type ErrorDetails = { code?: string | null; fields?: Record<string, string>; lacking?: string[] };

export class ApiError extends Error {
  /** 0 if the server did not answer. */
  readonly status: number;
  readonly details: ErrorDetails;

  constructor(status: number, message: string, details: ErrorDetails = {}) {
    super(message);
    this.status = status;
    this.details = details;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}
