// llama.cpp, called from Go, as a side of Tokenizer Inspector.
// To test your own port, replace `load` and `encode`, and drop the C import.
//
//	go build -o port port.go    (with llama.cpp's headers and library installed)
//	tokinspect audit -t ./model -t "command:./port model.gguf"
package main

// #cgo LDFLAGS: -lllama
// #include <llama.h>
import "C"

import (
	"encoding/json"
	"log"
	"os"
	"unsafe"
)

type request struct {
	Text         string `json:"text"`
	AddSpecial   bool   `json:"add_special"`
	ParseSpecial bool   `json:"parse_special"`
}

func load(path string) *C.struct_llama_vocab {
	options := C.llama_model_default_params()
	options.vocab_only = true
	model := C.llama_model_load_from_file(C.CString(path), options)
	if model == nil {
		log.Fatalf("cannot load %s", path)
	}
	return C.llama_model_get_vocab(model)
}

func encode(vocab *C.struct_llama_vocab, asked request) []C.llama_token {
	text := append([]byte(asked.Text), 0)
	ids := make([]C.llama_token, 4*len(text)+8)
	size := C.llama_tokenize(vocab, (*C.char)(unsafe.Pointer(&text[0])), C.int32_t(len(asked.Text)),
		&ids[0], C.int32_t(len(ids)), C.bool(asked.AddSpecial), C.bool(asked.ParseSpecial))
	return ids[:size]
}

func main() {
	vocab := load(os.Args[1])
	requests, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for requests.More() {
		var asked request
		if err := requests.Decode(&asked); err != nil {
			log.Fatal(err)
		}
		if err := answers.Encode(map[string]any{"ids": encode(vocab, asked)}); err != nil {
			log.Fatal(err)
		}
	}
}
