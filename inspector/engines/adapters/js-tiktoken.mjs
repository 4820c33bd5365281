// js-tiktoken as a side of Tokenizer Inspector. To test your own port, change `encode`.
//   npm install js-tiktoken
//   tokinspect audit -t cl100k_base -t "command:node port.mjs cl100k_base"
import { createInterface } from "node:readline";
import { getEncoding } from "js-tiktoken";

const encoding = getEncoding(/** @type {any} */ (process.argv[2] ?? "cl100k_base"));

/** @param {{text: string, add_special: boolean, parse_special: boolean}} request */
function encode({ text, parse_special }) {
  return { ids: encoding.encode(text, parse_special ? "all" : [], []) };
}

for await (const line of createInterface({ input: process.stdin })) {
  try {
    console.log(JSON.stringify(encode(JSON.parse(line))));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
