import * as z from "zod/mini";

const orEmpty = z.pipe(
  z.nullish(z.string()),
  z.transform((text) => text ?? ""),
);
const listOf = <T extends z.ZodMiniType>(item: T) =>
  z.pipe(
    z.nullish(z.array(item)),
    z.transform((items) => items ?? []),
  );

/** What a reviewer answers. The shape is public, as a `--review-command` prints it. */
export const replySchema = z.object({
  requirements: z
    .array(z.object({ text: z.string(), met: z.boolean(), evidence: orEmpty }))
    .check(z.minLength(1, "expected at least one requirement")),
  /** `id` is empty for something that ralph did not list. */
  flags: listOf(z.object({ id: orEmpty, what: orEmpty, justified: z.boolean(), why: orEmpty })),
  defects: listOf(z.object({ at: orEmpty, what: z.string() })),
});
export type Reply = z.infer<typeof replySchema>;
