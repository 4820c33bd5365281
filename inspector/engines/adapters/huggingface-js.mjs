// @huggingface/tokenizers as a side of Tokenizer Inspector. To test your own port, change `encode`.
//   npm install @huggingface/tokenizers
//   tokinspect audit -t tokenizer.json -t "command:node port.mjs tokenizer.json"
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Tokenizer } from "@huggingface/tokenizers";

const [file, config] = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, "utf8")));
const tokenizer = new Tokenizer(file, config ?? {}); // a tokenizer_config.json may follow the tokenizer.json

/** @param {{text: string, add_special: boolean, parse_special: boolean}} request */
function encode({ text, add_special }) {
  const { ids } = tokenizer.encode(text, { add_special_tokens: add_special });
  const decoded = ids.length ? tokenizer.decode(ids, { clean_up_tokenization_spaces: false }) : "";
  return { ids, decoded, ignores: ["parse_special"] }; // the library always parses special tokens
}

for await (const line of createInterface({ input: process.stdin })) {
  try {
    console.log(JSON.stringify(encode(JSON.parse(line))));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
