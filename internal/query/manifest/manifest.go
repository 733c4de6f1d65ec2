// Package manifest reads files of Kubernetes objects as kubectl does, by the same library.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/swell-io/swell/internal/model/yamlsize"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// ErrEmpty says that a file or standard input has nothing but comments and separators.
var ErrEmpty = errors.New("holds no objects")

// A Manifest is one object of a file.
type Manifest struct {
	// Source names the file.
	Source string
	GVK    schema.GroupVersionKind
	JSON   []byte
}

// Read returns the objects of files and folders in order, with lists taken apart.
// An error names the file. Package yamlsize has the limits on aliases and nesting.
func Read(paths []string, recursive bool, stdin io.Reader) ([]Manifest, error) {
	var r reader
	for _, path := range paths {
		before, name := len(r.all), path
		var err error
		if path == Stdin {
			name = "standard input"
			err = r.read(name, stdin)
		} else {
			err = r.readPath(path, recursive)
		}
		if err != nil {
			return nil, err
		}
		if len(r.all) == before {
			return nil, fmt.Errorf("%s %w", name, ErrEmpty)
		}
	}
	return r.all, nil
}

// A Text is the content of one file, or what a user has pasted.
type Text struct {
	Name    string
	Content io.Reader
}

// ReadTexts is Read for content that is at hand.
func ReadTexts(texts []Text) ([]Manifest, error) {
	var r reader
	for _, text := range texts {
		before := len(r.all)
		if err := r.read(text.Name, text.Content); err != nil {
			return nil, err
		}
		if len(r.all) == before {
			return nil, fmt.Errorf("%s %w", text.Name, ErrEmpty)
		}
	}
	return r.all, nil
}

type reader struct {
	all   []Manifest
	sizes yamlsize.Files
}

// readPath has the library find the files, and opens them itself, so that each is measured before it is decoded.
func (r *reader) readPath(path string, recursive bool) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the path %q does not exist", path)
	}
	files, err := resource.ExpandPathsToFileVisitors(nil, path, recursive, resource.FileExtensions, nil)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return fmt.Errorf("%s holds no file that ends in %s", path, strings.Join(resource.FileExtensions, ", "))
	}
	for _, file := range files {
		if err := r.readFile(file.(*resource.FileVisitor).Path); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.read(path, file)
}

func (r *reader) read(name string, in io.Reader) error {
	text, err := io.ReadAll(transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	err = cmp.Or(err, checkLineEnds(text), r.sizes.Admit(text))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	objects := resource.NewLocalBuilder().Unstructured().Flatten().Stream(bytes.NewReader(text), name)
	return objects.Do().Visit(func(info *resource.Info, err error) error {
		if err == nil {
			r.all, err = add(r.all, name, info.Object)
		}
		return err
	})
}

// checkLineEnds refuses a text of which the library would silently read only the first document.
func checkLineEnds(text []byte) error {
	if bytes.Contains(text, []byte("\r---")) {
		return errors.New("its lines end in CR alone, which hides all but the first document, from kubectl too: " +
			"save it with LF or CRLF")
	}
	return nil
}

func add(all []Manifest, source string, o runtime.Object) ([]Manifest, error) {
	gvk := o.GetObjectKind().GroupVersionKind()
	text, err := json.Marshal(o)
	err = cmp.Or(err, yamlsize.CheckDepth(text))
	if err == nil && gvk.Version == "" {
		err = errors.New("an object has no apiVersion")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return append(all, Manifest{source, gvk, text}), nil
}
