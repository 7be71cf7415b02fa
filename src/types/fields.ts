import * as z from "zod/mini";

// The fields that several stored formats have. Even the plainest are shared, since a hook builds every schema at its
// start, and hundreds of them take milliseconds.

export const text = z.string();
export const number = z.number();
export const boolean = z.boolean();
export const nullableText = z.nullable(text);
export const nullableNumber = z.nullable(number);
export const optionalText = z.optional(text);
export const optionalBoolean = z.optional(boolean);

export const count = z.int().check(z.gte(0));
export const zeroCount = z._default(count, 0);
export const flag = z._default(boolean, false);
export const isoTime = text.check(z.refine((time) => !Number.isNaN(Date.parse(time)), "expected an ISO time"));

export const orNull = <T extends z.ZodMiniType>(schema: T) => z._default(z.nullable(schema), null);
export const listOf = <T extends z.ZodMiniType>(schema: T) => z._default(z.array(schema), () => []);
export const texts = listOf(text);
export const textOrNull = orNull(text);

/** A loop's id and name become the names of folders and refs. */
export const LOOP_NAME = /^\w[\w.-]*$/;
export const loopName = text.check(z.regex(LOOP_NAME, "expected letters, digits, dots and dashes"));

export const objectId = text.check(z.regex(/^[0-9a-f]{40,64}$/, "expected a git object id"));

/** `identity` tells it from a later process with the same pid. */
export const processSchema = z.object({ pid: z.int(), identity: text });
