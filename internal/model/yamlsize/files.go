package yamlsize

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Files limits what aliases add to all the files that one command reads. The zero value is ready for use.
type Files struct{ aliased int }

// Admit returns an error unless Kubernetes' YAMLOrJSONDecoder can safely read a file, which is given as UTF-8.
// It splits the file into documents as that decoder does.
func (f *Files) Admit(text []byte) error {
	documents := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(afterJSON(text))))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !mayExpand(document) {
			continue
		}
		size, err := Measure(document)
		if err != nil {
			return err
		}
		f.aliased += size.Aliased
		if f.aliased > Limit {
			return ErrTooLarge
		}
	}
}

// afterJSON returns the part of a file that the decoder reads as YAML. After one JSON object it may go on in YAML,
// and after two it does not.
func afterJSON(text []byte) []byte {
	const peeked = 4096
	if !kubeyaml.IsJSONBuffer(text[:min(len(text), peeked)]) {
		return text
	}
	in := json.NewDecoder(bytes.NewReader(text))
	if err := in.Decode(new(json.RawMessage)); err == nil {
		text = text[in.InputOffset():]
		if err := in.Decode(new(json.RawMessage)); err == nil {
			return nil
		}
	}
	text = bytes.TrimLeftFunc(text, func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
	return bytes.TrimPrefix(text, []byte("\n"))
}

// CheckDepth returns ErrTooDeep if a JSON document is nested beyond MaxDepth. It leaves other faults to the decoder.
func CheckDepth(doc []byte) error {
	in := tokens(doc)
	for _, err := in.ReadToken(); err == nil; _, err = in.ReadToken() {
		if in.StackDepth() > MaxDepth {
			return ErrTooDeep
		}
	}
	return nil
}

func tokens(doc []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(doc), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
