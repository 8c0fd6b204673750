package kustomize

import (
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/hawser-cd/hawser/internal/manifest"
)

// unprintable matches what JSON may hold as it is, and YAML only as an escape.
var unprintable = regexp.MustCompile(`[\x{7F}-\x{9F}\x{FEFF}\x{FFFE}\x{FFFF}]`)

// document encodes a value as JSON that Kustomize's YAML parser reads the same.
func document(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	encoded = unprintable.ReplaceAllFunc(encoded, func(character []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, []rune(string(character))[0])
	})
	return append(encoded, '\n'), err
}

// fromJSON rewrites a JSON file without the escapes that YAML lacks, such as "\/" and surrogate pairs.
func fromJSON(file string, data []byte, limits manifest.Limits) ([]byte, error) {
	documents, err := manifest.Documents(file, data, limits)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	return document(documents[0].Value)
}
