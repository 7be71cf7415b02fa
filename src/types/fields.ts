import * as z from "zod/mini";

// The fields that several stored formats have.

export const count = z.int().check(z.gte(0));
export const zeroCount = z._default(count, 0);
export const flag = z._default(z.boolean(), false);
export const isoTime = z.string().check(z.refine((text) => !Number.isNaN(Date.parse(text)), "expected an ISO time"));

export const orNull = <T extends z.ZodMiniType>(schema: T) => z._default(z.nullable(schema), null);
export const listOf = <T extends z.ZodMiniType>(schema: T) => z._default(z.array(schema), () => []);
export const texts = listOf(z.string());

/** A loop's id and name become the names of folders and refs. */
export const LOOP_NAME = /^\w[\w.-]*$/;
export const loopName = z.string().check(z.regex(LOOP_NAME, "expected letters, digits, dots and dashes"));

export const objectId = z.string().check(z.regex(/^[0-9a-f]{40,64}$/, "expected a git object id"));

/** `identity` tells it from a later process with the same pid. */
export const processSchema = z.object({ pid: z.int(), identity: z.string() });
