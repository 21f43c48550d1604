/** The fields of an envelope that the Action reads. "timebox describe schema" has them all. */
export interface Envelope {
  ok: boolean;
  partial: boolean;
  data: {
    stdout?: string;
    current_step?: string;
    earlier_attempts?: { attempt: number; code: string; message: string }[];
  } | null;
  error: {
    code: string;
    message: string;
    suggestion?: string;
    diagnosis?: { kind: string; location?: string; stack?: { function?: string; file?: string; line?: number }[] };
  } | null;
  warnings: { code: string; message: string }[];
  meta: { exit_code: number; duration_ms: number; attempts?: number };
}
