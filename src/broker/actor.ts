/** Who is asking. */
export interface Actor {
  /** Kept with what they publish, and on `tocsin.audit`. */
  readonly subject: string;
}
