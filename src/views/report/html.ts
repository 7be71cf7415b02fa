import { plainText } from "../../text/text";

/** Markup that this program wrote. Anything else that goes into a page is escaped. */
export class Html {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }

  get bytes(): number {
    return Buffer.byteLength(this.source);
  }
}

export type Content = Html | string | number | false | null | undefined | Content[];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

function render(content: Content): string {
  if (content instanceof Html) return content.source;
  if (Array.isArray(content)) return content.map(render).join("");
  if (content === false || content === null || content === undefined) return "";
  return plainText(String(content)).replace(/[&<>"']/g, (character) => ENTITIES[character] ?? character);
}

/** A template whose values are escaped. Its own indentation is dropped, as it would repeat for every iteration. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(parts.map((part, index) => part.replace(/\n +/g, "\n") + render(values[index])).join(""));
}
