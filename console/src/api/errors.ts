export class ApiError extends Error {
  /** 0 if the server did not answer. */
  readonly status: number;
  /** The dependencies that a refused plan is missing. */
  readonly lacking?: string[];

  constructor(status: number, message: string, lacking?: string[]) {
    super(message);
    this.status = status;
    this.lacking = lacking;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}
