// Package manifest reads files of Kubernetes objects as kubectl does, by the same library.
package manifest

import (
	"errors"
	"fmt"
	"io"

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
		name, b := path, resource.NewLocalBuilder().Unstructured().Flatten()
		if path == Stdin {
			name = "standard input"
			// The library minds a byte order mark only where it opens the file itself.
			b.Stream(transform.NewReader(stdin, unicode.BOMOverride(unicode.UTF8.NewDecoder())), name)
		} else {
			b.Path(recursive, path)
		}
		before := len(all)
		err := b.Do().Visit(func(info *resource.Info, err error) error {
			if err == nil {
				all, err = add(all, info.Source, info.Object)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s holds no objects", name)
		}
	}
	return all, nil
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
