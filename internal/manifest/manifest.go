// Package manifest reads files of Kubernetes objects as kubectl does, by the same library.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/resource"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// A Manifest is one object of a file.
type Manifest struct {
	// Source names the file.
	Source string
	GVK    schema.GroupVersionKind
	JSON   []byte
}

// Read returns the objects of files and folders in order, with lists taken apart.
// An error names the file.
func Read(paths []string, recursive bool, stdin io.Reader) ([]Manifest, error) {
	var all []Manifest
	for _, path := range paths {
		some, err := read(path, recursive, stdin)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func read(path string, recursive bool, stdin io.Reader) (all []Manifest, err error) {
	name, b := path, resource.NewLocalBuilder().Unstructured().Flatten()
	if path == Stdin {
		name = "standard input"
		// The library minds a byte order mark only where it opens the file itself.
		text, err := io.ReadAll(transform.NewReader(stdin, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
		if err = cmp.Or(err, checkLineEnds(text)); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		b.Stream(bytes.NewReader(text), name)
	} else {
		b.Path(recursive, path)
	}
	checked := map[string]bool{}
	err = b.Do().Visit(func(info *resource.Info, err error) error {
		if err == nil && path != Stdin && !checked[info.Source] {
			checked[info.Source], err = true, checkFile(info.Source)
		}
		if err == nil {
			all, err = add(all, info.Source, info.Object)
		}
		return err
	})
	if err == nil && all == nil {
		err = fmt.Errorf("%s holds no objects", name)
	}
	return all, err
}

// checkLineEnds refuses a text of which the library would silently read only the first document.
func checkLineEnds(text []byte) error {
	if bytes.Contains(text, []byte("\r---")) {
		return errors.New("its lines end in CR alone, which hides all but the first document, from kubectl too: save it with LF or CRLF")
	}
	return nil
}

// checkFile passes over a pipe, which cannot be read twice.
func checkFile(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return err
	}
	text, err := os.ReadFile(path)
	if err = cmp.Or(err, checkLineEnds(text)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func add(all []Manifest, source string, o runtime.Object) ([]Manifest, error) {
	gvk := o.GetObjectKind().GroupVersionKind()
	text, err := json.Marshal(o)
	if err == nil && gvk.Version == "" {
		err = errors.New("an object has no apiVersion")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return append(all, Manifest{source, gvk, text}), nil
}
