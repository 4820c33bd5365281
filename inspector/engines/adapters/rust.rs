// tiktoken-rs as a side of Tokenizer Inspector. Save it as src/main.rs. To test your own port, change how `ids` is made.
//   cargo add tiktoken-rs serde_json && cargo build --release
//   tokinspect audit -t cl100k_base -t command:target/release/port
use serde_json::{json, Value};
use std::io::BufRead;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let encoding = tiktoken_rs::cl100k_base()?;
    for line in std::io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let text = request["text"].as_str().ok_or("the request has no text")?;
        let ids = if request["parse_special"] == true {
            encoding.encode_with_special_tokens(text)
        } else {
            encoding.encode_ordinary(text)
        };
        println!("{}", json!({ "ids": ids })); // Rust flushes standard output at each line's end
    }
    Ok(())
}
